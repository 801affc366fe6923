"""Comments on tasks."""

from claimboard.board.basics.shapes import Output, Time
from claimboard.board.core import events
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.tasks import Comment, Task
from claimboard.board.storage.transaction import Tx

MOST_AT_ONCE = 20


class CommentView(Output):
    comment_id: int
    text: str
    by: str
    by_name: str | None
    at: Time


def view(tx: Tx, comment: Comment) -> CommentView:
    return CommentView(
        comment_id=comment.id,
        text=comment.text,
        by=comment.author_id,
        by_name=tx.name_of(comment.author_id),
        at=comment.created_at,
    )


def add(tx: Tx, task: Task, text: str, unsent: str | None = None) -> None:
    """`unsent` says which of its mentions reached nobody."""
    comment = tx.insert(Comment, task_id=task.id, author_id=tx.caller.id, text=text)
    events.log(tx, "task.commented", task.id, comment_id=comment.id, text=text, unsent=unsent)


def latest(tx: Tx, task: Task) -> list[Comment]:
    statement = f"SELECT * FROM comments WHERE task_id = :id ORDER BY id DESC LIMIT {MOST_AT_ONCE}"
    return tx.all(statement, id=task.id)[::-1]


def unseen(tx: Tx, run: Run) -> list[Comment]:
    """The oldest comments that this run has not been given. Any more come with its next call."""
    return tx.all(
        f"SELECT * FROM comments WHERE task_id = :id AND id > :seen ORDER BY id LIMIT {MOST_AT_ONCE}",
        id=run.task_id,
        seen=run.seen_comment_id,
    )
