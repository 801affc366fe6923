"""CMD's turn in a working tree. However it ends, its work is on the remote before the server hears of that."""

import os
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from claimboard.cli.client import Client
from claimboard.cli.output import note
from claimboard.cli.prose import Json, joined, section
from claimboard.cli.refusals import Exit, Refused, refusal
from claimboard.cli.repository import attachable, keeping, sandbox, scripts, starting
from claimboard.cli.repository.config import Config
from claimboard.cli.repository.git import GitError
from claimboard.cli.repository.keeping import Began
from claimboard.cli.repository.starting import ASIDE, Start
from claimboard.cli.repository.trees import Tree, Trees
from claimboard.cli.runner import prompts
from claimboard.cli.runner.lease import Stopped
from claimboard.cli.runner.masking import Mask
from claimboard.cli.runner.results import Spool
from claimboard.cli.runner.turn import LAST_WORDS, Program, Turn

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30.0
MOST_ADDED_CHARACTERS = 700  # Within the room that an output leaves.


class TurnInTree(Turn):
    def __init__(
        self,
        client: Client,
        program: Program,
        turn: Json,
        spool: Spool,
        stopping: threading.Event,
        trees: Trees,
    ) -> None:
        super().__init__(client, program, turn, spool, stopping)
        self._trees, self._claim = trees, turn["claim"]
        self.found_unusable = threading.Event()
        if claim := self._claim:
            self._subject = claim["task"]["key"]
            self._branch = f"claimboard/{self._subject}-{claim['attempt']}"
        else:
            # A bare reply has the id of another agent's thread, whose branch is that agent's.
            is_own = turn["kind"] == "request" or turn["request"]
            self._subject = turn["threadId"] + ("" if is_own else "-reply")
            self._branch = f"claimboard/{self._subject}"
        self._given: Json | None = claim and claim["work"]

    def see_through(self, call: Callable[..., Any]) -> str:
        with self.lease, ExitStack() as lent:
            try:
                tree, about = self._prepare(lent, call)
            except (Stopped, Refused, GitError, OSError) as problem:
                self.journal.open(Mask(os.environ.items()))
                result = self._never_started(problem)
            else:
                result = self._work(tree, about)
                result = self._keep(tree, result)
                self._attach(attachable.files_of(tree), Mask(scripts.secrets(tree)))
        return self._deliver(result, call)

    def _prepare(self, lent: ExitStack, call: Callable[..., Any]) -> tuple[Tree, Json]:
        clone = self._trees.clone
        tip = clone.fetch_base()
        config = clone.config_at(tip)
        work = self._latest_work(call)
        if self._claim:
            start = starting.for_task(clone, self._claim, work, tip)
        else:
            start = starting.for_mail(clone, self._branch, tip)
        others = {clone.checkout.base: tip, **start.asides}
        liked = self._model.last_folder if self._model else None  # Programs keep conversations by folder.
        tree = lent.enter_context(
            self._trees.lend("command", start.commit, config, self._branch, others, liked)
        )
        self._set_up(tree, config, start)
        began = Began.now(tree, self._branch, start.commit, tip, after_setup=bool(config.setup))
        began.offered = list(start.asides.values())
        tree.unkept = {
            "turnId": self.id,
            "owner": self._spool.owner,
            "isTask": bool(self._claim),
            "subject": self._subject,
            "given": self._given,
            "began": asdict(began),
        }
        about: Json = {"branch": self._branch, "base": clone.checkout.base, "verify": config.verify}
        about["timeout"] = config.timeout
        return tree, about | {"conflicts": start.conflicts, "remarks": start.remarks}

    def _latest_work(self, call: Callable[..., Any]) -> Json | None:
        """Another runner on this machine may have died with the task, and not have come back."""
        work = self._given
        for tree in self._trees.abandoned():
            if (left := tree.unkept) and left["subject"] == self._subject:
                report = keep(tree)
                self._spool.deliver_leftovers(call)
                if left["given"] == self._given:
                    work = report.get("work") or work
        return work

    def _set_up(self, tree: Tree, config: Config, start: Start) -> None:
        """Where the work so far may be what broke the tree, CMD is the one to mend it."""
        if tree.lacks:
            failure = section("A submodule could not be checked out:", [masked(str(tree.lacks))])
        elif config.setup and not (ran := scripts.run(tree, config.setup, config.timeout, self.lease)).passed:
            failure = section("The command in `setup` failed:", [ran.log[-LAST_WORDS:]])
        else:
            return
        if not start.is_resumed:
            raise refusal("unavailable", failure, "")
        start.remarks.append(failure)

    def _never_started(self, problem: Exception) -> Json:
        """Nothing here is the task's fault."""
        if isinstance(problem, Stopped):
            self.stopped_for = problem.reason
            return self._unfinished(*self._failure())
        self.exit_code = Exit.TRY_LATER
        if isinstance(problem, Refused) and problem.code == "invalid_argument":
            self.found_unusable.set()
        why = problem.body["message"] if isinstance(problem, Refused) else str(problem)
        return self._unfinished("postponed", f"No working tree could be prepared. {masked(why)}")

    def _work(self, tree: Tree, about: Json) -> Json:
        given = sandbox.environment(
            tree, prompts.environment(self._turn, self._client.url, self._client.token)
        )
        command = [self._program_in(tree, given), *self._program.command[1:]]
        mask = Mask([*scripts.secrets(tree), *given.items()])
        self.journal.open(mask)
        turn = self._turn | {"tree": about}
        printed = self._run(command, turn, given, mask, sandbox.where(tree), locks=[tree.lock])
        return self._result(*printed, mask, leaves_room=True)

    def _program_in(self, tree: Tree, given: dict[str, str]) -> str:
        """The tree's own copy if it has one, and otherwise the one that was found when the runner started."""
        name, root = self._program.command[0], tree.clone.checkout.root
        if "/" not in name and shutil.which(name, path=given.get("PATH")):
            return name
        found = Path(shutil.which(name) or name).absolute()
        if "/" in name and not name.startswith("/") and found.is_relative_to(root):
            return shutil.which(tree.path / found.relative_to(root)) or str(found)
        return str(found)

    def _keep(self, tree: Tree, result: Json) -> Json:
        pause, is_last_try = FIRST_PAUSE, False
        while True:
            try:
                return keep(tree, result)
            except (GitError, OSError) as error:
                trouble = masked(str(error))
            if is_last_try:
                hint = f"It is kept in {tree.path}, and pushed when a runner next starts in this checkout."
                raise refusal("unavailable", f"The work of {self} is not pushed. {trouble}", hint)
            note(f"claimboard: the work of {self} is not pushed yet. {trouble}")
            self.lease.complain(trouble)
            is_last_try = self._stopping.wait(pause)
            pause = min(pause * 2, LONGEST_PAUSE)


def keep(tree: Tree, result: Json | None = None) -> Json:
    """Pushes the tree's work, leaves the report of it with its agent's results, and only then frees the tree."""
    left = tree.unkept or {}
    if result and "result" not in left:
        tree.unkept = left = left | {"result": result}
    began = Began(**left["began"])
    found = keeping.collect(tree, began)
    work = found.head and {"branch": tree.clone.keep(found.head, began.branch), "head": found.head}
    asides = [tree.clone.keep(commit, f"{began.branch}{ASIDE}{commit[:8]}") for commit in found.asides]
    told = joined(
        f"The edits are on the branch {work['branch']}." if work and not left["isTask"] else "",
        f"Work that is no part of the change was set aside on: {', '.join(asides)}." if asides else "",
        *dict.fromkeys(found.remarks),
        by="\n",
    )
    if told:
        note(f"{left['subject']}: {told}")
    report: Json = left.get("result") or {"turnId": left["turnId"]}
    if "ending" in report:
        report["output"] = joined(report["output"], masked(told)[:MOST_ADDED_CHARACTERS])
    if left["isTask"]:
        report["work"] = work
        if work and report.get("ending") == "finished":
            report["artifacts"] = [{"kind": "commit", "uri": found.head}]
    if report.keys() != {"turnId"}:
        Spool(*left["owner"]).keep(report)
    tree.unkept = None
    return report


def masked(text: str) -> str:
    return Mask(os.environ.items()).hide(os.fsencode(text))[-2 * LAST_WORDS :]
