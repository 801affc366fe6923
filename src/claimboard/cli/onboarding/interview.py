"""`claimboard init`, step by step. Nothing is changed before the last question has its answer."""

import os
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from claimboard.cli.client import Client
from claimboard.cli.files import state_dir
from claimboard.cli.onboarding import daily_limit, draft, enrolment, guesses, publishing, reaching, trial
from claimboard.cli.onboarding.draft import Draft
from claimboard.cli.onboarding.questions import NONE, Questions
from claimboard.cli.output import note, one_line, say
from claimboard.cli.refusals import refusal
from claimboard.cli.repository import sandbox
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import FILE, Checkout, checkout_of, parse
from claimboard.cli.repository.git import Git

ALL = "all"
PLACE = ("project", "base", "remote")
SHOWN_LINES, SHOWN_PATHS = 20, 5
IN_WORDS = {5: "five", 10: "ten"}


@dataclass(frozen=True)
class Flags:
    keys: dict[str, Any]  # Of claimboard.toml, as they were typed.
    agent: str | None
    tries: bool
    commits: bool | None
    daily_limit: str | None


class Interview:
    def __init__(self, client: Client, root: Path, flags: Flags, ask: Questions) -> None:
        self._client, self._root, self._flags, self._ask = client, root, flags, ask
        self._git = Git(root)
        self._given = {key: _value(key, typed) for key, typed in flags.keys.items()}
        self._found = draft.in_checkout(root)
        self._draft = Draft(self._found)
        self._usd_per_day = daily_limit.dollars(flags.daily_limit or NONE)

    def hold(self) -> None:
        self._choose_place()
        # Where the runners' own clones are, so that the sandbox is built in the same way.
        with tempfile.TemporaryDirectory(dir=state_dir("trials")) as scratch:
            clone = Clone(self._checkout, Path(scratch, "clone"))
            tip = reaching.tip_of_base(clone)
            reaching.rehearse_push(clone, tip)
            published = draft.on_base(clone, tip)
            self._start_from(published, clone, tip)
            if self._draft.is_new:
                self._choose_project()
                self._choose_commands()
            self._try(clone, tip)
            if self._draft.is_new and "review" not in self._given:
                self._choose_review()
            if self._draft.is_new and self._flags.daily_limit is None:
                self._usd_per_day = daily_limit.choose(self._client, self._ask, self._draft.config.project)
            self._finish(clone, tip, published)

    @property
    def _checkout(self) -> Checkout:
        return checkout_of(self._root, self._draft.text)

    def _choose_place(self) -> None:
        given, found = self._given, guesses.remote(self._git)
        if self._draft.is_new:
            self._draft.set(project=one_line(self._root.name)[:100] or "project", base="main")
        self._draft.set(**{key: given[key] for key in PLACE if key in given})
        if found and "remote" not in given and not self._draft.get("remote") and self._may_want_a_remote():
            question = f"Push agents' work to the remote {found}, and land it there?"
            given["remote"] = (
                found if self._ask.agrees(question, f"--remote {found} or --remote none") else None
            )
            self._draft.set(remote=given["remote"])
        remote = self._draft.get("remote")
        if "://" in (remote or "") and ":" in urlsplit(remote).netloc.rpartition("@")[0]:
            hint = "Add it with `git remote add`, and pass that name."
            raise refusal(
                "invalid_argument", "The remote's address holds a password, and would be committed.", hint
            )
        if self._draft.is_new and "base" not in given:
            self._draft.set(base=guesses.base(self._git, remote))

    def _may_want_a_remote(self) -> bool:
        """Two clones with no remote would each land the project's changes on a base of their own."""
        if self._draft.is_new:
            return True
        if is_second := enrolment.is_anothers(self._client, self._checkout):
            note(f"{FILE} names no remote, and another checkout lands this project's changes in itself.")
        return is_second

    def _start_from(self, published: str | None, clone: Clone, tip: str) -> None:
        """Base's file is the one that counts, unless the person has edited theirs."""
        if published is not None and (self._found is None or draft.was_on_base(clone, tip, self._found)):
            self._draft = Draft(published, f"{FILE} on {clone.checkout.base}")
        self._draft.set(**self._given)
        if not self._draft.is_new:
            note(f"Keeping the settings in {FILE}" + (", with those that you gave." if self._given else "."))

    def _choose_project(self) -> None:
        """Its runners would claim this repository's tasks, and do them in another."""
        while "project" not in self._given and enrolment.is_anothers(self._client, self._checkout):
            taken = self._draft.get("project")
            question = f"The project {taken} has runners in another repository. What is this one's name?"
            self._draft.set(project=self._ask.text(question, "--project", None))

    def _choose_commands(self) -> None:
        guess = guesses.commands(self._root)
        if "verify" not in self._given:
            self._ask_for("verify", guess.verify)
        verify = self._draft.get("verify")
        fits = verify == guess.verify or self._ask.has_a_listener  # It was guessed for no other command.
        if guess.setup and verify and fits and "setup" not in self._given:
            self._ask_for("setup", guess.setup)

    def _ask_for(self, key: str, suggestion: str | None) -> None:
        question = {
            "verify": f"Which command tells that a change is good? (or {NONE})",
            "setup": f"Which command prepares a fresh working tree? (or {NONE})",
        }[key]
        self._draft.set(**{key: _value(key, self._ask.text(question, f"--{key}", suggestion))})

    def _try(self, clone: Clone, tip: str) -> None:
        while self._flags.tries and (config := self._draft.config).verify:
            lines = ", then ".join(f"`{line}`" for line in (config.setup, config.verify) if line)
            note(f"Trying {lines} on {config.base}, in a fresh working tree...")
            tried = trial.attempt(clone, publishing.commit_on(clone, tip, self._draft.text), config)
            if tried.passed:
                note("It passes.")
                if tried.litter:
                    left = ", ".join(map(one_line, tried.litter[:SHOWN_PATHS]))
                    note(f"It leaves {left}. Add that to .gitignore, or it may end up in agents' changes.")
                return
            note("\n".join(f"  {line}" for line in tried.log.splitlines()[-SHOWN_LINES:]))
            lacking = f"A fresh tree has only what is committed on {config.base}"
            lacking += " on the remote" if config.remote else ""
            if not self._ask.has_a_listener:
                hint = f"{lacking}. Pass --setup or --copy for the rest, or --no-try to go on regardless."
                raise refusal("verify_failed", "It fails, and nothing was changed.", hint)
            note(f"It fails. {lacking}. While that fails, only a change that mends it can land.")
            if not self._ask.agrees("Change the answers, and try again?", "--no-try"):
                return
            self._ask_for("verify", config.verify)
            self._ask_for("setup", config.setup or NONE)
            question = f"Which ignored files does each tree need? Agents can read them. (or {NONE})"
            copied = self._ask.words(question, "--copy", config.copy or guesses.ignored_settings(self._git))
            self._draft.set(copy=_value("copy", copied))

    def _choose_review(self) -> None:
        limit = self._client.call("get_inbox", limit=1)["attention"]["limit"]
        note(f"Agents stop when {IN_WORDS.get(limit, limit)} reviews wait, until you have dealt with one.")
        question = (
            f"Which changes must a person review? ({ALL}, {NONE}, or paths such as: migrations/ *.lock)"
        )
        self._draft.set(review=_value("review", self._ask.words(question, "--review", [ALL])))

    def _finish(self, clone: Clone, tip: str, published: str | None) -> None:
        config, text = self._draft.config, self._draft.text
        is_pending = published is None or text != published.removeprefix("\ufeff")
        step = f"commit {FILE} to {config.base}" + (", and push that commit" if clone.checkout.remote else "")
        commits = self._flags.commits
        if is_pending and commits is None:
            question = f"Runners read their settings from {config.base}. May I {step}?"
            commits = self._ask.agrees(question, "--commit or --no-commit")
        name = enrolment.enrol(self._client, self._checkout, self._flags.agent)
        note(f"Runners in this checkout act as {name}, which may verify and land for {config.project}.")
        if self._usd_per_day:
            daily_limit.put(self._client, config.project, self._usd_per_day)
        if is_pending or self._found is None or _place(self._found) != _place(text):
            (self._root / FILE).write_bytes(os.fsencode(text))
            note(f"Wrote {FILE}.")
        if is_pending and commits:
            publishing.publish(clone, tip, text)
            note(f"It is on {config.base}" + (", and pushed." if clone.checkout.remote else "."))
        elif not is_pending and self._found is None:
            publishing.stage(self._root)
        if publishing.is_staged(self._root) and (commits or not is_pending):
            note(f"Your branch lacks that commit, so {FILE} is staged here.")
        if warning := sandbox.warning():
            note(warning)
        if not config.verify:
            note("With no verify command, nothing tests a change before it lands.")
        first = f"First {step}. Then add" if is_pending and not commits else "Add"
        adding = f"claimboard add TITLE --project {shlex.quote(config.project)}"
        note(f"\n{first} tasks with `{adding}`, and start the agents here:\n")
        preset = "codex" if shutil.which("codex") and not shutil.which("claude") else "claude"
        say(f"claimboard agent --tasks --concurrency 4 --preset {preset}")


def _value(key: str, typed: Any) -> Any:
    """What an answer stands for in the file, where None is a key that is left out."""
    if isinstance(typed, str):
        return None if key in ("remote", "setup", "verify") and typed.strip() in ("", NONE) else typed
    words = [word for word in typed if word not in ("", NONE)]
    if key == "review":
        return None if ALL in words else words
    return words or None


def _place(text: str) -> list[str | None]:
    """What a runner takes from the checkout's own file."""
    return [getattr(parse(text), key) for key in PLACE]
