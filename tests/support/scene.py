"""A workspace in the middle of a working day, with something of each kind on every page."""

from claimboard.board.loop import receipts


def finish(workspace, title="A task", agent=None, fields=None, **receipt):
    """Has an agent complete a task that needs review, and returns its key."""
    agent = agent or workspace.agent
    key = workspace.person.add(title, needsReview=True, **fields or {})
    lease = agent.claim(key)
    agent.complete_task(**lease, **{"outcome": "Done."} | receipt)
    workspace.apply(receipts.finish_checks, lease["runId"], {})  # Sooner than the workflow would.
    return key


def ask(workspace, title="A task", agent=None, question="Which one?", options=("This", "That")):
    agent = agent or workspace.agent
    key = workspace.person.add(title)
    agent.request_input(**agent.claim(key), question=question, options=list(options))
    return key


def ask_and_finish(workspace, title="A task"):
    """Leaves both a question and a review on one task."""
    key = workspace.person.add(title)
    lease = workspace.agent.claim(key)
    workspace.agent.request_input(**lease, question="Which one?", options=["This", "That"])
    workspace.agent.complete_task(**lease, outcome="Done.")
    return key


def get_stuck(workspace, title="A task", agent=None, reason="It does not build."):
    agent = agent or workspace.agent
    key = workspace.person.add(title)
    for _ in range(5):
        agent.release_task(**agent.claim(key), reason=reason)
    return key


def delegate(workspace, agent, helper, request="Do it", part="Do a part"):
    """A person asks an agent, which hands a part on. Returns the first thread's id."""
    thread = workspace.person.send_message(recipient=agent.id, text=request)["threadId"]
    agent.agent_inbox()
    agent.agent_trigger(recipient=helper.id, task=part)
    return thread


def fill(workspace):
    """Adds a review, a question, a stuck task and others, in that order. Returns the id of a tree's first thread."""
    person = workspace.person
    builder, tester, writer = (workspace.member("agent", name) for name in ("builder", "tester", "writer"))
    invoices = finish(
        workspace,
        "Add tax to invoices",
        builder,
        {
            "project": "billing",
            "labels": ["payments"],
            "description": "Invoices must show **VAT** for each line.\n\n- Use the rate of the buyer's country\n"
            "- Leave invoices that were already sent as they are",
            "checks": [
                {"kind": "artifact", "artifactKind": "commit"},
                {"kind": "human", "label": "The PDF reads well"},
            ],
        },
        outcome="Invoices now show VAT for each line and in total. Rates come from `tax_rates`, by the "
        "buyer's country, and invoices that were already sent stay as they are.",
        artifacts=[
            {"kind": "commit", "uri": "4f2a9c1"},
            {"kind": "url", "uri": "https://example.com/pull/212"},
        ],
        notDone=["Credit notes still show no tax."],
        unknowns=["Whether Swiss buyers need a second rate."],
        nextStep="Run migration 0042 on the production database.",
    )
    ask(
        workspace,
        "Retire the old export API",
        writer,
        "Three customers still call the old export. When should it be switched off?",
        ["Now", "In 30 days, with a warning by e-mail", "Keep it for those three"],
    )
    get_stuck(workspace, "Upgrade the image library", tester, "The new version does not build on ARM.")
    for agent, title, note in [
        (builder, "Retry failed webhooks", "Back-off works. Now writing the tests."),
        (tester, "Find why the checkout test is flaky", "It fails in 3 of 200 runs, always at midnight UTC."),
    ]:
        agent.report_progress(**agent.claim(person.add(title, project="billing", priority="high")), note=note)
    person.add("Refund in the buyer's currency", project="billing", priority="urgent", labels=["payments"])
    person.add("Announce the new invoices", dependsOn=[invoices], labels=["docs"], reservedFor=writer.id)
    person.add("Cache the pricing page", dueAt="2031-01-31")
    person.add("Offer yearly plans", status="backlog", priority="low")
    writer.complete_task(**writer.claim(person.add("Document the rate limits")), outcome="Written.")
    person.update_task(id=invoices, comment="Finance wants this before the quarter ends.")

    thread = delegate(
        workspace, builder, tester, "Get release 2.4 ready.", "Run the whole suite on the release branch."
    )
    builder.agent_trigger(recipient=writer.id, task="Write the release notes.")
    tester.agent_inbox()
    tester.agent_trigger(recipient=writer.id, task="List the pages whose screenshots changed.")
    notes = writer.agent_inbox(limit=1)["messages"][0]
    writer.agent_reply(threadId=notes["threadId"], result="They are in the changelog.")
    return thread
