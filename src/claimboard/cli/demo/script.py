"""What the demo's agents do. They use REST like any other agent, and say what they are doing."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from claimboard.board.core.members import Kind
from claimboard.cli.client import Client
from claimboard.cli.output import say
from claimboard.cli.refusals import Refused

TASKS: list[dict[str, Any]] = [
    {"ref": "billing", "title": "Move invoices to the new billing tables", "priority": "high"},
    {"ref": "limits", "title": "Rate-limit the public API", "labels": ["api"]},
    {"title": "Release version 2.0", "dependsOn": ["billing", "limits"], "needsReview": True},
    {"title": "Translate the guide into Spanish", "status": "backlog"},
]
BILLING, LIMITS, RELEASE = "T-1", "T-2", "T-3"
Story = Callable[[Client], None]  # It is given the visitor's client.
FOR_GOOD = ("unreachable", "unauthorized")  # The server is stopping, or the visitor has revoked the agent.


class Script:
    def __init__(self, cast: Callable[[Kind, str], Client], *, unattended: bool, beat: float) -> None:
        """`beat` is the pause before each step, in seconds."""
        self.person = cast("person", "You")
        self._agents = {name: cast("agent", name) for name in ("Builder", "Flaky", "Fixer", "Researcher")}
        self._unattended = unattended
        self._beat = beat

    def play(self, *beside: Story) -> None:
        """Returns once this story and those beside it are over. The agents stay, for a task that is brought back."""
        self.person.call("create_tasks", tasks=[task | {"project": "Launch"} for task in TASKS])
        for part in (
            self._billing,
            partial(self._whenever_ready, "Builder", LIMITS, self._delegation),
            partial(self._whenever_ready, "Builder", RELEASE, self._review),
        ):
            threading.Thread(target=part, daemon=True).start()
        with suppress(Refused):  # The server is stopping.
            for story in beside:
                story(self.person)
            self._wait(lambda: {*map(self._status, (BILLING, LIMITS, RELEASE))} <= {"done", "dropped"})
            say("\nThat is the whole loop. `claimboard serve` starts a board of your own.")

    def _whenever_ready(self, name: str, key: str, scene: Callable[[Any], None]) -> None:
        """The visitor may drop a task or take it back. Its agent then stops, as a real one must, until it returns."""
        while True:
            try:
                scene(self._claim(name, key))
            except Refused as refusal:
                if refusal.code in FOR_GOOD:
                    return
                tell(name, f"is refused, and stops: {refusal.body['message']}")
                say(f"{'You':<11}Move {key} to To do, or restore it, and {name} goes on.", bold=True)
                time.sleep(self._beat)

    def _billing(self) -> None:
        with suppress(Refused):  # Whatever becomes of Flaky, the task is Fixer's next.
            self._crash(self._claim("Flaky", BILLING))
        self._whenever_ready("Fixer", BILLING, self._question)

    def _crash(self, claim: Any) -> None:
        self._report("Flaky", claim, "Copied 4,000 of 9,000 invoices.")
        tell("Flaky", "crashes. Nobody tells the server; its lease just runs out.")
        try:
            self._agents["Fixer"].call("start_task", id=BILLING)
        except Refused as refusal:
            tell("Fixer", f"is refused: {refusal.body['message']}")

    def _question(self, claim: Any) -> None:
        for run in claim["earlierRuns"]:
            if run["state"] == "stale" and run["lastNote"]:
                tell("Fixer", f"reads what the stale run left: {run['lastNote']}")
        self._report("Fixer", claim, "Copied the other 5,000 invoices.")
        answer = (claim["answers"] or self._ask(claim))[-1]["answer"]
        self._complete("Fixer", claim, f"Moved 9,000 invoices. About the old tables, you said: {answer}")

    def _ask(self, claim: Any) -> Any:
        question = "The old tables are now unused. Drop them? This cannot be undone."
        asked = self._on(
            "Fixer", claim, "request_input", question=question, options=["Drop them", "Keep them"]
        )
        self._persons_turn(
            "Answer Fixer's question", "answer_question", questionId=asked["questionId"], answer="Keep them"
        )
        return self._wait(lambda: self._on("Fixer", claim, "report_progress")["answers"])

    def _delegation(self, claim: Any) -> None:
        builder, researcher = self._agents["Builder"], self._agents["Researcher"]
        request = "How many requests a minute does our busiest customer make?"
        with suppress(Refused):  # The visitor may cancel the thread, or revoke Researcher.
            recipient = researcher.call("whoami")["id"]
            sent = builder.call("agent_trigger", recipient=recipient, task=request, taskId=LIMITS)
            self._report("Builder", claim, "Asked Researcher for the peak traffic, and carried on.")
            researcher.call("agent_inbox")
            result = "About 420 a minute, on Monday mornings."
            researcher.call("agent_reply", threadId=sent["threadId"], result=result)
            tell("Researcher", "replies, which closes the thread.")
            for reply in builder.call("agent_inbox")["messages"]:
                builder.call("agent_inbox", ack=[reply["messageId"]])
                self._report("Builder", claim, f"Researcher says: {reply['text']}")
        self._complete("Builder", claim, "Each key may now make 600 requests a minute.")

    def _review(self, claim: Any) -> None:
        if approval := claim["approval"]:
            self._report("Builder", claim, f"Taking the approved step: {approval['step']}.")
            done = self._complete("Builder", claim, "Version 2.0 is in production.")
        else:
            self._report(
                "Builder", claim, f"Reworking: {note}" if (note := claim["reworkNote"]) else "Building."
            )
            done = self._complete(
                "Builder",
                claim,
                "Version 2.0 is built, and runs on staging.",
                artifacts=[{"kind": "commit", "uri": "4f2a9c1"}],
                notDone=["The Spanish guide still describes 1.x."],
                unknowns=["How the migration behaves on more than a million invoices."],
                nextStep="Deploy version 2.0 to production",
            )
        self._persons_turn(
            "Review Builder's receipt",
            "review_task",
            id=RELEASE,
            receiptId=done["receiptId"],
            decision="accept",
        )

    def _claim(self, name: str, key: str) -> Any:
        agent = self._agents[name]
        self._wait(lambda: key in [card["key"] for card in agent.call("get_my_work")["ready"]])
        claim = agent.call("start_task", id=key)
        tell(name, f"claims {key}: {claim['task']['title']}")
        return claim

    def _on(self, name: str, claim: Any, operation: str, **arguments: Any) -> Any:
        time.sleep(self._beat)
        return self._agents[name].call(
            operation, runId=claim["runId"], leaseToken=claim["leaseToken"], **arguments
        )

    def _report(self, name: str, claim: Any, note: str) -> None:
        self._on(name, claim, "report_progress", note=note)
        tell(name, f"reports: {note}")

    def _complete(self, name: str, claim: Any, outcome: str, **receipt: Any) -> Any:
        done = self._on(name, claim, "complete_task", outcome=outcome, **receipt)
        tell(name, f"completes {claim['task']['key']}, which goes to {done['status']}.")
        return done

    def _persons_turn(self, what: str, operation: str, **arguments: Any) -> None:
        say(f"{'You':<11}{what} in the Inbox.", bold=True)
        if self._unattended:
            self.person.call(operation, **arguments)

    def _status(self, key: str) -> Any:
        return self.person.call("get_task", id=key)["task"]["status"]

    def _wait(self, look: Callable[[], Any]) -> Any:
        while not (seen := look()):
            time.sleep(min(self._beat, 0.5))
        return seen


def tell(name: str, what: str) -> None:
    say(f"{name:<11}{what}")
