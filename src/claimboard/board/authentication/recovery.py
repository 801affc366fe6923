"""How whoever has the database gets a person in: on first run, or when a password or the owner is gone."""

from claimboard.board.authentication import links
from claimboard.board.authentication.admin import Names
from claimboard.board.authentication.links import Link, Purpose
from claimboard.board.basics.refusals import Refusal, not_found
from claimboard.board.basics.shapes import parse
from claimboard.board.core import events, members
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.accounts import ServerAddress
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.transaction import Tx


def first_run_link(store: Store) -> Link | None:
    """For the default workspace, unless only others have an owner; then for the oldest of those."""
    with store.transaction(None) as tx:
        workspace_id = tx.value(
            """SELECT w.id FROM workspaces w
               WHERE EXISTS (SELECT 1 FROM members m
                             WHERE m.workspace_id = w.id AND m.kind = 'person' AND m.removed_at IS NULL)
               ORDER BY w.name <> :default, w.id LIMIT 1""",
            default=members.DEFAULT_WORKSPACE,
        ) or members.ensure_workspace(tx, members.DEFAULT_WORKSPACE)
    with store.transaction(workspace_id) as tx:
        return links.for_first_run(tx)


def password_link(store: Store, workspace: str, name: str | None) -> Link:
    """With no name it is the owner's; and if there is none yet, it makes one, in a new workspace if need be."""
    with store.transaction(_workspace_id(store, workspace, create=name is None)) as tx:
        person = members.owner(tx) if name is None else _person(tx, name)
        purpose: Purpose = "password" if person else "first_run"
        return links.issue(tx, purpose, person_id=person.id if person else None, base_url=known_address(tx))


def record_address(store: Store) -> None:
    """The command line cannot see the options with which the server was started."""
    with store.transaction(None) as tx:
        tx.run("DELETE FROM server_addresses")
        tx.insert(ServerAddress, url=tx.settings.base_url)


def known_address(tx: Tx) -> str | None:
    if tx.settings.public_url:
        return tx.settings.base_url
    url: str | None = tx.value("SELECT url FROM server_addresses")
    return url


def make_owner(store: Store, workspace: str, name: str) -> Member:
    """The links that are still open end too, since the earlier owner has seen them."""
    with store.transaction(_workspace_id(store, workspace, create=False)) as tx:
        person = _person(tx, name)
        if earlier := members.owner(tx):
            tx.update(Member, earlier, is_owner=False)
        tx.update(Member, person, is_owner=True)
        tx.run("DELETE FROM join_links WHERE workspace_id = :workspace")
        events.log(tx, "workspace.owner_changed", member_id=person.id)
        return person


def everybody(store: Store) -> list[tuple[str, str, bool]]:
    """Each person's workspace and name, and whether they own it."""
    with store.transaction(None, write=False) as tx:
        rows = tx.all(
            """SELECT w.name AS workspace, m.name, m.is_owner FROM workspaces w JOIN members m ON m.workspace_id = w.id
               WHERE m.kind = 'person' AND m.removed_at IS NULL ORDER BY w.name, m.name_key"""
        )
    return [(row.workspace, row.name, bool(row.is_owner)) for row in rows]


def _workspace_id(store: Store, workspace: str, *, create: bool) -> str:
    name = parse(Names, {"workspace": workspace}).workspace
    with store.transaction(None) as tx:
        if not (create or tx.value("SELECT 1 FROM workspaces WHERE name = :name", name=name)):
            raise Refusal("not_found", f"There is no workspace {name!r}.", "`admin people` lists them.")
        return members.ensure_workspace(tx, name)


def _person(tx: Tx, name: str) -> Member:
    person = members.named(tx, "person", parse(Names, {"name": name}).name)
    if person is None:
        raise not_found("person", name, "`admin people` lists them.")
    return person
