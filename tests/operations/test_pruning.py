from claimboard.board.storage import pruning
from claimboard.board.storage.tables import metadata
from claimboard.board.storage.tables.records import IdempotentResult
from tests.operations.everything import contents, fill, fill_empty_tables
from tests.support.workspace import Clock, Workspace

# Tables whose `expires_at` is a deadline of the work, and not of the row.
KEPT_AFTER_EXPIRY = {"approvals", "threads"}


def prune(board):
    with board.transaction(None) as tx:
        return pruning.prune(tx)


def test_only_the_boards_own_record_stays(open_board, new_database_url):
    clock = Clock()
    workspace = Workspace(open_board(new_database_url(migrated=True), clock))
    held = fill(workspace, "kept")
    workspace.agent.end_turn(turnId=held["turnId"], ending="stopped")
    workspace.person.revoke_token(tokenId=held["tokenId"])
    workspace.person.create_token(member=held["member"], days=30)
    fill_empty_tables(workspace)
    before = contents(workspace.board)

    prune(workspace.board)
    assert contents(workspace.board) == before
    clock.advance(hours=24 * 365)
    prune(workspace.board)
    after = contents(workspace.board)
    assert {table for table in before if after[table] != before[table]} >= pruning.EXPIRED.keys()
    assert {table for table in before if not after[table]} <= {*pruning.EXPIRED, "oauth_connections"}
    assert all(after[table] == before[table] for table in ("tasks", "runs", "receipts", "threads", "events"))
    lasting = [row for row in before["credentials"] if not (row["expires_at"] or row["revoked_at"])]
    assert after["credentials"] == lasting


def test_a_backlog_goes_in_batches(open_board):
    workspace = Workspace(open_board())
    rows = [{"id": str(id), "expires_at": 1, "sealed": b""} for id in range(pruning.ROWS_AT_ONCE + 1)]
    workspace.apply(lambda tx: tx.insert_many(IdempotentResult, rows))
    assert [prune(workspace.board), prune(workspace.board)] == [True, False]
    assert workspace.rows("SELECT id FROM idempotent_results") == []


def test_every_table_whose_rows_expire_is_pruned_by_an_index(open_board):
    expiring = {table.name for table in metadata.sorted_tables if "expires_at" in table.columns}
    assert expiring - pruning.EXPIRED.keys() == KEPT_AFTER_EXPIRY
    with open_board().transaction(None, write=False) as tx:
        for table in pruning.EXPIRED:
            plan = [step.detail for step in tx.all(f"EXPLAIN QUERY PLAN {pruning.deletion(table)}")]
            assert not [step for step in plan if step.startswith("SCAN")], table
