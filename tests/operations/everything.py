"""A workspace that holds something of every kind, and ways to see all that a database holds."""

from claimboard.board.calls import long_answers
from claimboard.board.catalog import TOOLS
from claimboard.board.storage.tables import metadata
from tests.support.attachments import attach
from tests.support.landing import PretendRunner
from tests.support.notifications import Device
from tests.support.ports import dead_address
from tests.support.workspace import lease_of

NOWHERE = f"http://{dead_address()}"
SETTINGS = {"rate_per_minute": 0, "trees_per_hour": 0, "fetch_allow": NOWHERE}


def fill(workspace, word):
    """All its text has `word` in it. Returns a good value for each argument that names something, by name."""
    person, agent, rival = workspace.person, workspace.agent, workspace.rival
    helper = workspace.member("agent", f"{word} helper")
    colleague = workspace.member("person", f"{word} colleague")
    person.set_attention_limit(items=100, minutes=1000)
    hook = person.create_webhook(url=f"{NOWHERE}/{word}", events=["approval.granted"], label=word)

    def add(**fields):
        [task] = person.create_tasks(tasks=[{"title": f"{word} task", "description": word} | fields])["tasks"]
        return task["id"]

    reviewed, approved, asked = add(needsReview=True), add(needsReview=True), add()
    receipt = agent.complete_task(**agent.claim(reviewed), outcome=word, learnings=[word])
    proposal = agent.complete_task(**agent.claim(approved), outcome=word, nextStep=word)
    person.review_task(id=approved, receiptId=proposal["receiptId"], decision="accept")
    claim = agent.start_task(id=asked, idempotencyKey="first")
    agent.report_usage(**lease_of(claim), model=word, costUsd=1)
    person.set_spend_limit(agentId=helper.id, usdPerDay=100)
    question = agent.request_input(**lease_of(claim), question=word, options=[word])
    child = add(project="shared", labels=["shared"], dependsOn=[asked], dueAt="2031-01-31")
    person.update_task(id=child, parent=add(), comment=word)  # A parent that is younger than its child.
    person.import_tasks(text=f"- {word} import")
    add(project="shared", labels=["shared"])
    agent.record_decision(text=word, reason=word, project="shared")

    answered = person.send_message(recipient=rival.id, text=word)["threadId"]
    rival.agent_inbox()
    rival.agent_trigger(recipient=helper.id, task=word)
    rival.agent_reply(threadId=answered, result=word)
    thread = person.send_message(recipient=agent.id, text=word, taskId=child)
    message = agent.agent_inbox()["messages"][0]
    runner = PretendRunner(workspace, project=f"{word} repository")
    runner.queue(description=word)
    runner.land()
    turn = agent.start_turn(id=add())
    agent.append_log(turnId=turn["turnId"], number=1, entries=[{"kind": "output", "text": word}])
    _, answer = long_answers.shorten(agent.id, TOOLS["start_task"], {}, {"text": word * 30_000}, 45_000)
    with workspace.board.transaction(agent.caller) as tx:
        answer.keep(tx)
    device = Device(f"{NOWHERE}/device/{workspace.name}").subscription
    person.subscribe_push(**device)
    person.invite_person(name=word)
    attached = attach(workspace.board, agent, word.encode() + b"\0\xff", name=word, taskId=reviewed)
    return lease_of(claim) | {
        **dict.fromkeys(("id", "taskId", "parent", "dependsOn"), reviewed),
        **dict.fromkeys(("recipient", "member", "assignee", "reservedFor", "agentId"), helper.id),
        **dict.fromkeys(("threadId", "parentThreadId"), thread["threadId"]),
        **device,
        "colleague": colleague.id,
        "receiptId": receipt["receiptId"],
        "questionId": question["questionId"],
        "noticeId": person.get_inbox()["items"][-1]["noticeId"],
        "treeId": thread["treeId"],
        "ack": message["messageId"],
        "turnId": turn["turnId"],
        "attachmentId": attached["attachmentId"],
        "answerId": answer.id,
        "receiverId": hook["webhookId"],
        "deliveryId": person.list_deliveries(receiverId=hook["webhookId"])["deliveries"][0]["deliveryId"],
        "tokenId": helper.caller.credential_id,
        "linkId": workspace.rows("SELECT id FROM join_links WHERE workspace_id = :workspace")[0].id,
    }


def contents(board, workspace_id=None):
    """Each table's rows, in a form that is the same on both databases; or one workspace's alone."""
    found = {}
    with board.transaction(workspace_id, write=False) as tx:
        for table in metadata.sorted_tables:
            owner = "id" if table.name == "workspaces" else "workspace_id"
            if workspace_id is None or owner in table.columns:
                where = f"WHERE {owner} = :workspace" if workspace_id else ""
                order = ", ".join(column.name for column in table.primary_key)
                rows = tx.all(f"SELECT * FROM {table.name} {where} ORDER BY {order}")
                found[table.name] = [vars(row) for row in rows]
    return found


def fill_empty_tables(workspace):
    """Makes up a row for each table that has none, from its declaration, so that a new table is tested too."""
    present = contents(workspace.board)
    with workspace.board.database.engine.connect() as connection:
        for table in metadata.sorted_tables:
            if not present[table.name]:
                row = {column.name: _made_up(column, present) for column in table.columns}
                connection.execute(table.insert().values(row))
                present[table.name].append(row)
        connection.commit()


def _made_up(column, present):
    for key in column.foreign_keys:
        return next((row[key.column.name] for row in present[key.column.table.name]), None)
    kind = getattr(column.type, "impl", column.type).python_type
    return {str: "made up ✓", int: 7, float: 1_900_000_000.25, bool: True, bytes: b"\0\xff"}[kind]
