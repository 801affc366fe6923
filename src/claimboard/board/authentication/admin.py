"""What can be done with access to the database, and no token."""

from typing import TYPE_CHECKING

from claimboard.board.basics.shapes import Input, Name, parse
from claimboard.board.core import members

if TYPE_CHECKING:
    from claimboard.board.service import Board


class Names(Input):
    """As they were typed on the command line."""

    workspace: Name = ""
    name: Name = ""


def token_for(board: "Board", workspace: str, kind: members.Kind, name: str) -> str:
    """A new token, for a member and a workspace that are created if they are missing."""
    names = parse(Names, {"workspace": workspace, "name": name})
    with board.transaction(None) as tx:
        workspace_id = members.ensure_workspace(tx, names.workspace)
    with board.transaction(workspace_id) as tx:
        member = members.named(tx, kind, names.name) or members.add(tx, kind, names.name)
        return members.issue_token(tx, member.id, label="admin token")[0]
