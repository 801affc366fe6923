def test_usage_limits_and_pausing_from_the_command_line(shell, live):
    person, agent = live.person, live.agent
    key = person.add("Priced", project="shop")
    person.add(project="shop")
    agent.report_usage(**agent.claim(key), model="claude-sonnet-4-5", outputTokens=100_000)
    assert shell(person, "usage", "--by", "task").stdout == f"{key}\tPriced\t0\t0\t100000\tabout $1.50\n"
    assert "about $1.50" in shell(person, "show", key).stdout

    assert "has reached its limit" in shell(person, "limit", "--project", "shop", "--per-day", "$1").stdout
    shell(agent, "claim", code=8)
    assert shell(person, "limit", "--project", "shop", "--per-day", "none").stdout == ""

    shell(person, "pause", "--agent", agent.name)
    assert agent.next_turn(runnerId="laptop-1", tasks=True)["turn"] is None
    assert shell(person, "runners").stdout.startswith(f"{agent.name}\tlaptop\tpaused\t")
    assert "Still stopped" in shell(person, "resume").stderr
    shell(person, "resume", "--agent", agent.name)
    shell(agent, "claim")


def test_the_summary_on_the_command_line(shell, live):
    live.agent.complete_task(**live.agent.claim(key := live.person.add("Red \x1b[31m")), outcome="Done")
    shown = shell(live.person, "summary").stdout
    assert f"- {key} Red \\u001b[31m. Done, by agent. {shell.url}/tasks/{key}" in shown
    assert (
        "nowhere to go" in shell(live.person, "summary", "--daily", "8:00", "--timezone", "Asia/Tokyo").stderr
    )
    assert live.person.get_daily_summary()["nextAt"].endswith("T23:00:00Z")
