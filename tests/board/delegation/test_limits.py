from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from claimboard.board.delegation.oversight import subject_of_notice
from claimboard.cli.client import Refused
from tests.support.delegation import Runner, notices, trigger
from tests.support.workspace import refused


def place(sender, recipient, **options):
    sent = sender.agent_trigger(recipient=recipient.id, task="Go on", **options)
    return sent["depth"], sent["budgetLeft"]


def tree_of(person, thread):
    return person.get_thread(threadId=thread)["treeId"]


def test_a_chain_stops_at_depth_three(workspace):
    chain = [workspace.member("agent", f"link {number}") for number in range(4)]
    for depth in (1, 2, 3):
        assert place(chain[depth - 1], chain[depth]) == (depth, 50 - 2 * depth)
        (request,) = chain[depth].agent_inbox()["messages"]
    with refused("depth_exceeded"):
        trigger(chain[3], chain[0])
    chain[3].agent_reply(threadId=request["threadId"], result="The end")
    with refused("depth_exceeded"):
        trigger(chain[3], chain[0])
    chain[2].agent_inbox()
    assert place(chain[2], chain[3]) == (3, 42)


def test_two_agents_that_keep_answering_each_other_stop(workspace, person, agent, rival):
    for round in range(25):
        thread = trigger(agent, rival)
        rival.agent_inbox()
        rival.agent_reply(threadId=thread, result=f"Round {round}")
        (reply,) = agent.agent_inbox()["messages"]
        agent.agent_inbox(ack=[reply["messageId"]])
    for _ in range(2):
        with refused("budget_exhausted"):
            trigger(agent, rival)
    (notice,) = notices(person)
    tree = tree_of(person, thread)
    assert "attended" in notice["text"]
    assert workspace.apply(subject_of_notice, notice["noticeId"]) == {"treeId": tree, "agentId": agent.id}

    with refused("forbidden"):
        agent.add_budget(treeId=tree, runs=3)
    assert person.add_budget(treeId=tree, runs=3)["budgetLeft"] == 3
    assert (notices(person), place(agent, rival)) == ([], (1, 1))
    with refused("budget_exhausted"):
        trigger(agent, rival)
    assert len(notices(person)) == 1


def test_parallel_triggers_cannot_overspend(person, agent, rival, third):
    tree = tree_of(person, trigger(agent, rival))
    rival.agent_inbox()

    def attempt(_):
        try:
            return rival.agent_trigger(recipient=third.id, task="Race")["budgetLeft"]
        except Refused as refusal:
            return refusal.body["error"]

    with ThreadPoolExecutor(8) as pool:
        results = Counter(pool.map(attempt, range(40)))
    assert results == {**dict.fromkeys(range(0, 48, 2), 1), "budget_exhausted": 16}
    assert (person.get_tree(treeId=tree)["tree"]["spent"], len(notices(person))) == (50, 1)


def test_a_turn_lasts_twenty_minutes_or_for_as_long_as_it_is_renewed(agent, rival, third, clock):
    thread = trigger(agent, rival)
    rival.agent_inbox()
    clock.advance(minutes=19)
    rival.agent_reply(threadId=thread, working=True)
    clock.advance(minutes=19)
    assert place(rival, third) == (2, 46)
    clock.advance(minutes=1)
    assert place(rival, third) == (1, 48)


def test_claiming_a_persons_task_ends_the_turn(person, agent, rival, third):
    trigger(agent, rival)
    rival.agent_inbox()
    rival.claim(rival.add("My own"))
    assert place(rival, third) == (2, 46)
    rival.claim(person.add())
    assert place(rival, third) == (1, 48)


def test_a_parent_is_chosen_only_among_the_messages_held(agent, rival, third):
    first, last, unread = (trigger(agent, rival) for _ in range(3))
    rival.agent_inbox(limit=2)
    for chosen, parent in ((None, last), (first, first)):
        sent = rival.agent_trigger(recipient=third.id, task="Part", parentThreadId=chosen)
        assert sent["parentThreadId"] == parent
    for other in (unread, trigger(agent, third), "thr_made_up"):
        with refused("invalid_argument"):
            trigger(rival, third, parentThreadId=other)


def test_only_an_attended_agent_starts_a_new_tree_and_never_in_a_runners_turn(person, agent, rival, runner):
    trigger(agent, rival)
    rival.agent_inbox()
    with refused("forbidden"):
        trigger(rival, agent, newTree=True)
    with refused("invalid_argument"):
        rival.agent_update(attended=True)
    assert person.update_agent(id=rival.id, attended=True)["attended"]
    assert place(rival, agent, newTree=True) == (1, 48)
    trigger(agent, rival)
    with refused("forbidden"):
        trigger(runner.next().command, agent, newTree=True)


def test_an_agent_starts_sixty_trees_an_hour(person, agent, rival, clock):
    trigger(agent, rival)
    clock.advance(minutes=10)
    for _ in range(59):
        trigger(agent, rival)
    with refused("rate_limited") as body:
        trigger(agent, rival)
    assert body["retryAfterSeconds"] == 3000
    trigger(rival, agent)
    clock.advance(3000)
    trigger(agent, rival)


def test_a_command_stays_in_its_tree_whichever_token_it_uses(agent, rival, third, runner):
    trigger(agent, rival)
    turn = runner.next()
    assert [place(turn.command, third), place(rival, third)] == [(2, 46), (2, 44)]
    turn.end("Done")
    assert place(rival, third) == (1, 48)


def test_tasks_that_beget_tasks_stop_at_the_budget(person, agent, runner):
    person.add("The seed")
    claims = 0
    while turn := runner.next(tasks=True):
        claims += 1
        last = turn.command.add("One more", priority="urgent")
        assert turn.end("Passed on") == "completed"
    assert (claims, len(notices(person))) == (51, 1)
    with refused("budget_exhausted"):
        runner.agent.start_turn(id=last)

    other = person.add("Other work", priority="low")
    turn = runner.next(tasks=True)
    assert (turn["claim"]["task"]["key"], place(turn.command, agent)) == (other, (1, 48))
    with refused("budget_exhausted"):
        turn.command.start_task(id=last)
    person.add_budget(treeId=person.list_trees()["trees"][-1]["treeId"], runs=1)
    assert runner.next(tasks=True)["claim"]["task"]["key"] == last


def test_a_spent_trees_tasks_keep_their_place_for_all_but_runners(person, agent, rival, runner):
    tree = person.send_message(recipient=rival.id, text="Plan")["treeId"]
    command = runner.next().command
    first, edited, last = (command.add(priority="high", labels=["part"]) for _ in range(3))
    person.cancel_tree(treeId=tree)
    other = person.add()
    assert runner.next(tasks=True, label="part") is None
    person.update_task(id=edited, project="moved")
    assert runner.next(tasks=True, project="moved") is None

    assert [task["key"] for task in agent.get_my_work()["ready"]] == [first, edited, last, other]
    assert agent.start_task()["task"]["key"] == first
    person.add_budget(treeId=tree, runs=1)
    taken = [runner.next(tasks=True)["claim"]["task"]["key"] for _ in range(2)]
    assert (taken, runner.next(tasks=True), len(notices(person))) == ([edited, other], None, 1)


def test_a_task_carries_the_depth_of_the_turn_that_made_it(workspace, agent, rival, third, runner):
    trigger(agent, rival)
    runner.next().command.add()
    assert place(Runner(workspace, third).next(tasks=True).command, agent) == (2, 45)
