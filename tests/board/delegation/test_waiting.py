import asyncio
import sys
from asyncio.subprocess import PIPE
from contextlib import closing

import pytest

from claimboard.board.basics.refusals import Refusal
from claimboard.board.service import Board
from tests.support.delegation import trigger
from tests.support.server import environment
from tests.support.workspace import lease_of

TRIGGER_ELSEWHERE = """
import asyncio, sys
from claimboard.board.service import Board
from claimboard.board.basics.settings import Settings
board = Board(Settings())
caller = asyncio.run(board.authenticate(sys.argv[1]))
input("Ready\\n")
board.perform(caller, "agent_trigger", {"recipient": sys.argv[2], "task": "From afar", "pickupSeconds": 0})
"""
# Far longer than being woken takes, and shorter than the wait, whose end would also find the message.
WOKEN_WITHIN = 30


class Waiter(Board):
    """Counts the tries of its calls, so that a test knows when one is waiting and that none polls."""

    tries = 0

    async def write(self, scope, rule):
        try:
            return await super().write(scope, rule)
        finally:
            self.tries += 1

    async def _glance(self, look):
        seen = await super()._glance(look)
        self.tries += seen is not None
        return seen

    async def start(self, member, operation, **arguments):
        before = self.tries
        call = asyncio.create_task(self.call(member.caller, operation, {"waitSeconds": 45, **arguments}))
        while self.tries == before:
            await asyncio.sleep(0.005)
        assert not call.done()
        return asyncio.wait_for(call, WOKEN_WITHIN)


@pytest.fixture
def waiting(board, clock):
    """Runs `await scenario(waiter)` with a second board that receives wake-ups."""

    async def run(waiter, scenario):
        async with waiter.wakeups.running():
            with waiter.wakeups.listen("") as connected:
                await connected.wait()
            return await scenario(waiter)

    with closing(Waiter(board.settings, clock)) as waiter:
        yield lambda scenario: asyncio.run(run(waiter, scenario))


def test_a_commit_in_another_process_ends_a_wait_that_holds_nothing(board, agent, rival, waiting):
    async def scenario(waiter):
        env = environment(data_dir=board.settings.data_dir, database_url=board.settings.database_url)
        command = (sys.executable, "-c", TRIGGER_ELSEWHERE, agent.token, rival.id)
        elsewhere = await asyncio.create_subprocess_exec(*command, env=env, stdin=PIPE, stdout=PIPE)
        await elsewhere.stdout.readline()
        mail = await waiter.start(rival, "agent_inbox")
        while waiter.database.engine.pool.checkedout():  # The sighting is written apart from the call.
            await asyncio.sleep(0.005)
        assert waiter.tries == 1
        await elsewhere.communicate(b"Now\n")
        assert ([message.text for message in (await mail).messages], waiter.tries) == (["From afar"], 2)

    waiting(scenario)


def test_only_a_new_message_ends_the_wait_and_only_one_waiter_gets_it(agent, rival, waiting):
    pending = trigger(agent, rival)
    rival.agent_inbox()

    async def scenario(waiter):
        calls = [await waiter.start(rival, "agent_inbox", idempotencyKey=key) for key in "ab"]
        new = trigger(agent, rival)
        finished = asyncio.as_completed(calls)
        first = await next(finished)
        assert [message.thread_id for message in first.pending + first.messages] == [pending, new]
        waiter.wakeups.close()
        assert (await next(finished)).messages == []

    waiting(scenario)


def test_a_wait_ends_when_its_time_is_up(rival, waiting):
    mail = waiting(lambda waiter: waiter.call(rival.caller, "agent_inbox", {"waitSeconds": 0.05}))
    assert mail.messages == []


def test_a_token_that_is_revoked_during_a_wait_gets_nothing(workspace, agent, rival, waiting):
    async def scenario(waiter):
        mail = await waiter.start(rival, "agent_inbox")
        workspace.person.revoke_token(tokenId=rival.caller.credential_id)
        trigger(agent, rival)
        with pytest.raises(Refusal, match="revoked"):
            await mail

    waiting(scenario)
    assert workspace.member("agent", "rival").get_my_work()["mail"] == 1


def test_a_runner_is_woken_by_a_task_by_mail_and_by_a_cancellation(person, agent, rival, waiting):
    async def scenario(waiter):
        turns = []
        for cause in (person.add, lambda: trigger(agent, rival)):
            running = [turn.turn_id for turn in turns]
            call = await waiter.start(rival, "next_turn", runnerId="r", running=running, tasks=True)
            cause()
            turns.append((await call).turn)
        assert [turn.kind for turn in turns] == ["task", "request"]
        renewal = await waiter.start(rival, "renew_turn", turnId=turns[1].turn_id)
        agent.agent_thread(threadId=turns[1].thread_id, cancel=True)
        assert (await renewal).stop == "cancelled"

    waiting(scenario)


def test_results_that_came_during_the_turn_wake_a_runner_as_it_ends(agent, rival, runner, waiting):
    trigger(agent, rival)
    turn = runner.next()
    agent.agent_reply(threadId=trigger(turn.command, agent, deferReply=True), result="At once")

    async def scenario(waiter):
        call = await waiter.start(rival, "next_turn", runnerId=runner.id, running=[turn.id], tasks=True)
        assert turn.end() == "deferred"
        assert (await call).turn.kind == "reply"

    waiting(scenario)


def test_a_wait_that_its_runner_gave_up_on_does_not_take_that_runners_next_turn(
    agent, rival, runner, waiting
):
    async def scenario(waiter):
        forgotten = await waiter.start(rival, "next_turn", runnerId=runner.id)
        trigger(agent, rival)
        turn = runner.next()  # The loop is blocked meanwhile, so this call is first.
        waiter.wakeups.close()
        assert ((await forgotten).turn, turn.renew()) == (None, None)

    waiting(scenario)


async def idle_runners(waiter, workspace, count, **within):
    agents = [workspace.member("agent", f"idle {within} {number}") for number in range(count)]
    return [
        asyncio.ensure_future(await waiter.start(agent, "next_turn", runnerId="r", tasks=True, **within))
        for agent in agents
    ]


def test_only_a_runner_that_gets_work_is_woken(workspace, person, waiting):
    async def scenario(waiter):
        elsewhere = await idle_runners(waiter, workspace, 3, project="other")
        calls = await idle_runners(waiter, workspace, 5)
        before = waiter.tries
        person.update_task(id=person.add(status="backlog"), comment="An event")
        person.add(reservedFor=workspace.agent.id)
        person.create_tasks(tasks=[{"title": "One"}, {"title": "Two"}])
        finished = asyncio.as_completed(calls)
        assert {(await next(finished)).turn.claim.task.title for _ in range(2)} == {"One", "Two"}
        assert waiter.tries - before == 2
        waiter.wakeups.close()
        assert [(await call).turn for call in (*finished, *elsewhere)] == [None] * 6

    waiting(scenario)


def test_a_runner_is_woken_when_people_catch_up(workspace, person, agent, waiting):
    person.set_attention_limit(items=1)
    key, _ = person.add(needsReview=True), person.add("Held up")
    receipt = agent.complete_task(**agent.claim(key), outcome="Done")

    async def scenario(waiter):
        [call] = await idle_runners(waiter, workspace, 1)
        person.review_task(id=key, receiptId=receipt["receiptId"], decision="accept")
        assert (await call).turn.claim.task.title == "Held up"

    waiting(scenario)


def test_a_runner_is_woken_by_an_approval_while_people_are_behind(workspace, person, agent, waiting):
    keys = [person.add(needsReview=True) for _ in range(2)]
    receipts = [agent.complete_task(**agent.claim(key), outcome="Done", nextStep="Pay") for key in keys]
    person.set_attention_limit(items=1)

    async def scenario(waiter):
        call = await waiter.start(agent, "next_turn", runnerId="r", tasks=True)
        person.review_task(
            id=keys[0], receiptId=receipts[0]["receiptId"], decision="accept", approveNextStep=True
        )
        assert (await call).turn.claim.task.key == keys[0]

    waiting(scenario)


def test_a_runner_is_woken_by_the_answer_to_its_question(person, rival, waiting):
    person.add()
    turn = rival.next_turn(runnerId="r", tasks=True)["turn"]
    asked = rival.request_input(**lease_of(turn["claim"]), question="Which?")
    rival.end_turn(turnId=turn["turnId"], ending="finished")

    async def scenario(waiter):
        call = await waiter.start(rival, "next_turn", runnerId="r", tasks=True)
        person.answer_question(questionId=asked["questionId"], answer="This")
        assert (await call).turn.claim.run_id == turn["claim"]["runId"]

    waiting(scenario)
