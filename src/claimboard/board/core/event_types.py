"""The types of event to which a webhook can subscribe."""

from fnmatch import fnmatchcase

EVENT_TYPES = {
    "task.created": "A task was created.",
    "task.edited": "A task's fields were changed.",
    "task.moved": "A task's status changed, or a person took it over.",
    "task.commented": "Somebody commented on a task.",
    "task.reviewed": "A person accepted a task, sent it back, put it off or dropped it.",
    "tasks.imported": "A batch of tasks was imported. They have no task.created of their own.",
    "decision.recorded": "A decision was recorded.",
    "run.started": "An agent claimed a task.",
    "run.resumed": "An agent took up its run with a new lease token.",
    "run.progressed": "An agent reported progress, with a note.",
    "run.completed": "A run ended with a receipt.",
    "run.released": "An agent gave its task back.",
    "run.stale": "A lease ran out.",
    "run.cancelled": "A person ended a run.",
    "question.asked": "An agent asked a question.",
    "question.answered": "A person answered a question.",
    "question.relayed": "An agent passed on an answer that it was given in chat.",
    "question.withdrawn": "A question ended without an answer.",
    "question.reopened": "A question came back, because its dropped task was restored.",
    "receipt.checked": "A receipt's checks ended.",
    "receipt.late": "A receipt came after its lease was lost.",
    "change.verified": "A runner verified a change, with its result.",
    "change.queued": "A change joined its project's landing queue.",
    "change.returned": "A change failed or conflicted, and went back with feedback.",
    "change.landed": "A change is on its base.",
    "project.edited": "A person named a project's runners, or accepted its base's new history.",
    "approval.granted": "A person approved a next step.",
    "approval.used": "An approved step was taken.",
    "approval.lapsed": "An approval ran out.",
    "approval.withdrawn": "An approval was taken back.",
    "inbox.entered": "Something entered the Inbox, or came back from Later.",
    "inbox.reminded": "Something has waited in the Inbox for the time of a reminder.",
    "notice.dismissed": "A person dismissed a notice.",
    "thread.opened": "A message was sent to an agent.",
    "thread.started": "The recipient picked a message up.",
    "thread.closed": "A thread ended, with its outcome.",
    "thread.late_result": "A reply came after its thread had timed out.",
    "tree.exhausted": "A tree of delegations used up its budget.",
    "tree.extended": "A person added to a tree's budget.",
    "tree.cancelled": "A person cancelled a tree.",
    "agent.renamed": "An agent's name changed.",
    "agent.edited": "An agent's profile changed.",
    "member.added": "A person or an agent joined the workspace.",
    "member.invited": "A person was invited.",
    "member.renamed": "A person changed their name.",
    "member.removed": "A person or an agent was removed.",
    "member.password_set": "A person set a password.",
    "member.password_link_made": "A link for choosing a new password was made.",
    "token.created": "A token was made.",
    "token.revoked": "A token was revoked.",
    "client.connected": "A client was connected through OAuth.",
    "workspace.owner_changed": "The workspace has a new owner.",
    "workspace.limits_changed": "The owner changed the attention limit.",
    "receiver.added": "The owner added a webhook or an Apprise target.",
    "receiver.removed": "A webhook or an Apprise target was removed.",
}
# What `test_receiver` sends. It is in no event log.
TEST = "receiver.tested"


def matches(type: str, patterns: list[str]) -> bool:
    """A pattern is a type, a family such as `task.*`, or `*`."""
    return any(fnmatchcase(type, pattern) for pattern in patterns)
