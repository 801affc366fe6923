import pytest

from claimboard.board.basics.refusals import Refusal


@pytest.mark.parametrize("then_refuses", [False, True])
def test_a_read_cannot_write(workspace, then_refuses):
    def rename():
        with workspace.board.transaction(workspace.id, write=False) as tx:
            tx.run("UPDATE workspaces SET name = 'renamed' WHERE id = :workspace")
            if then_refuses:
                tx.keep_work_so_far()
                raise Refusal("conflict", "No.", "Do not.")

    with pytest.raises((RuntimeError, Refusal), match=r"a read transaction wrote|database is unreachable"):
        rename()
    assert workspace.rows("SELECT name FROM workspaces WHERE id = :workspace")[0].name == workspace.name
