"""The landing workflow on a real Temporal, with a runner that has no git."""

from tests.support.landing import PretendRunner, keys


def test_a_batch_that_fails_is_halved_until_the_change_at_fault_is_alone(live):
    runner = PretendRunner(live)
    queued = [runner.queue() for _ in range(18)]
    bad, sizes = queued[10], []
    while live.person.get_board_state(limit=0)["counts"]["landing"]:
        turn = runner.next(waitSeconds=30)
        sizes.append(len(keys(turn)))
        runner.report(turn, "failed" if bad in keys(turn) else "landed")
    assert sizes == [16, 8, 4, 2, 1, 7]
    assert [key for key in queued if live.person.status(key) != "done"] == [bad]


def test_a_refused_push_is_tried_again_by_a_timer(live):
    runner = PretendRunner(live)
    key = runner.queue()
    runner.report(runner.next(waitSeconds=30), "refused")
    runner.report(runner.next(waitSeconds=30))
    assert live.person.status(key) == "done"
