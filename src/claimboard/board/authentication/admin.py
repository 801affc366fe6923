"""What can be done with access to the database, and no token."""

from claimboard.board.authentication import credentials
from claimboard.board.basics.shapes import Input, Name, parse
from claimboard.board.core import members
from claimboard.board.storage.store import Store


class Names(Input):
    """As they were typed on the command line."""

    workspace: Name = ""
    name: Name = ""


def token_for(store: Store, workspace: str, kind: members.Kind, name: str) -> str:
    """A new token, for a member and a workspace that are created if they are missing."""
    names = parse(Names, {"workspace": workspace, "name": name})
    with store.transaction(None) as tx:
        workspace_id = members.ensure_workspace(tx, names.workspace)
    with store.transaction(workspace_id) as tx:
        member = members.named(tx, kind, names.name) or members.add(tx, kind, names.name)
        return credentials.issue_token(tx, member.id, label="admin token")[0]
