"""What depends on the thing that a call names. Each `require_to_…` raises a refusal, or lets the rule go on."""

from claimboard.board.basics.refusals import Refusal, forbidden
from claimboard.board.policy.roles import Who, is_among
from claimboard.board.storage.tables.delegation import Thread
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.tables.notifications import Receiver
from claimboard.board.storage.transaction import Caller, Tx

FOR_THE_OWNER = "Leave this to the owner."


def require_to_read_thread(caller: Caller, thread: Thread) -> None:
    if not (is_among(caller, Who.PEOPLE) or caller.id in (thread.sender_id, thread.recipient_id)):
        raise forbidden("A thread is for its sender, its recipient and people.", "Ask one of them.")


def require_to_read_log(caller: Caller, agent_id: str) -> None:
    if not (is_among(caller, Who.PEOPLE) or caller.id == agent_id):
        raise forbidden("A log is for people, and the agent that wrote it.", "Read the receipt or the reply.")


def require_to_cancel_thread(caller: Caller, thread: Thread) -> None:
    if not (is_among(caller, Who.PEOPLE) or caller.id == thread.sender_id):
        raise forbidden("Only its sender or a person may cancel a thread.", "Use agent_reply, with failed.")


def require_to_reply(tx: Tx, thread: Thread) -> None:
    if thread.recipient_id != tx.caller.id:
        raise Refusal(
            "not_recipient",
            "Only the agent that a request was sent to may reply to it.",
            "A reply needs no answer: pass its messageId to agent_inbox in ack. To ask for more, use agent_trigger.",
        )
    answered_by_turn = "SELECT thread_id FROM turns WHERE credential_id = :id"
    if tx.caller.is_turn and tx.value(answered_by_turn, id=tx.caller.credential_id) != thread.id:
        raise forbidden("This thread is not the one that your turn answers.", "It has a turn of its own.")


def require_to_start_new_tree(tx: Tx) -> None:
    if tx.caller.is_turn:
        raise forbidden("A runner's turn cannot start a new tree.", "Leave newTree out.")
    if not tx.value("SELECT attended FROM agent_profiles WHERE id = :me"):
        raise forbidden(
            "Only an agent that a person has marked as attended may pass newTree.",
            "Leave newTree out, or ask your user to mark you as attended.",
        )


def may_verify_and_land(caller: Caller, runner_ids: list[str]) -> bool:
    return is_among(caller, Who.RUNNERS) and caller.id in runner_ids


def require_to_verify_and_land(caller: Caller, runner_ids: list[str], project: str) -> None:
    if not may_verify_and_land(caller, runner_ids):
        raise forbidden(
            f"{caller.name} may not verify or land in the project {project}.",
            "A person names its runners, with `claimboard init` or update_project.",
        )


def may_mention(caller: Caller) -> bool:
    """An agent's comment wakes nobody, or comments would be a way round the budget."""
    return is_among(caller, Who.PEOPLE)


def visible_tokens(caller: Caller) -> str:
    """A condition on the member `m` whose token it is. A person's tokens are their business, and the owner's."""
    return "TRUE" if is_among(caller, Who.OWNER) else "(m.kind = 'agent' OR m.id = :me)"


def require_to_make_token_for(caller: Caller, member: Member) -> None:
    if member.kind == "person" and member.id != caller.id:
        raise forbidden("Nobody may make a token for another person.", "Ask them to make their own.")


def require_to_reset_or_remove(person: Member) -> None:
    if person.is_owner:
        raise forbidden("This cannot be done to the owner.", "On the server, see `claimboard admin --help`.")


def may_see_receiver(caller: Caller, receiver: Receiver) -> bool:
    return receiver.member_id in (None, caller.id)


def may_manage_receiver(caller: Caller, receiver: Receiver) -> bool:
    """A device or a mailbox is its person's. What belongs to the whole workspace is the owner's."""
    return receiver.member_id == caller.id if receiver.member_id else is_among(caller, Who.OWNER)


def require_to_manage_receiver(caller: Caller, receiver: Receiver) -> None:
    if not may_manage_receiver(caller, receiver):
        raise forbidden("Only the owner manages webhooks and Apprise targets.", FOR_THE_OWNER)


def require_to_remove_receiver(receiver: Receiver) -> None:
    if receiver.kind == "email":
        raise forbidden("A mailbox follows your e-mail address.", "Change the address with update_account.")


def require_to_transfer(caller: Caller) -> None:
    if not is_among(caller, Who.PEOPLE):
        raise forbidden("Only people may import and export.", "Use a person's token.")


def require_to_unpack(caller: Caller) -> None:
    if not is_among(caller, Who.OWNER):
        raise forbidden(
            "Only the owner may import a compressed export.", "Unpack any other file, and import that."
        )


def require_to_restore(caller: Caller) -> None:
    if not is_among(caller, Who.OWNER):
        raise forbidden("Only the owner may import a whole workspace.", FOR_THE_OWNER)
