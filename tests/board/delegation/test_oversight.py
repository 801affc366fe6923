from tests.support.delegation import Runner, notices, outcomes, trigger
from tests.support.workspace import refused


def test_a_person_sees_a_tree_and_finds_its_threads(person, agent, rival, third, runner):
    key = person.add()
    root = trigger(agent, rival, "x" * 5000, taskId=key)
    child = trigger(runner.next().command, third, deferReply=True)
    apart = trigger(third, agent)
    tree = person.get_thread(threadId=root)["treeId"]

    seen = person.get_tree(treeId=tree)
    parents = [(row["threadId"], row["parentThreadId"]) for row in seen["threads"]]
    assert parents == [(root, None), (child, root)]
    assert (seen["tree"]["openThreads"], seen["tree"]["spent"]) == (2, 4)
    assert len(seen["threads"][0]["text"]) == 200
    for filters, expected in (
        ({}, [apart, child, root]),
        ({"member": third.id}, [apart, child]),
        ({"member": "agent", "treeId": tree}, [root]),
        ({"taskId": key}, [root]),
        ({"cursor": person.list_threads(limit=1)["nextCursor"]}, [child, root]),
    ):
        assert [row["threadId"] for row in person.list_threads(**filters)["threads"]] == expected


def test_cancelling_a_tree_stops_all_work_in_it_and_no_other(workspace, person, agent, rival, third, runner):
    root = trigger(agent, rival)
    turn = runner.next()
    trigger(turn.command, third, deferReply=True)
    made = turn.command.add()
    on_task = Runner(workspace, agent).next(tasks=True)
    apart = trigger(third, agent)

    cancelled = person.cancel_tree(treeId=person.get_thread(threadId=root)["treeId"])
    assert (cancelled["openThreads"], cancelled["spent"]) == (0, 5)
    assert (turn.renew(), on_task.renew(), person.status(made)) == ("cancelled", "cancelled", "todo")
    assert outcomes(agent) == [(root, "cancelled")]
    with refused("budget_exhausted"):
        trigger(agent, rival)
    assert (notices(person), person.get_thread(threadId=apart)["closedAt"]) == ([], None)
