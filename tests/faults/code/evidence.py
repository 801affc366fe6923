"""What a run left: the remote's history, the scripts' notes, the board's rows, and what the person was told."""

import json
from dataclasses import dataclass

TRAILER = "%(trailers:key=Claimboard-{},valueonly,separator=%x20)"
FORMAT = "%x09".join(["%H", "%T", "%P", TRAILER.format("Task"), TRAILER.format("Receipt")])
OURS = "workspace_id = :workspace"
UNFINISHED = {
    "open task": "tasks WHERE status NOT IN ('done', 'dropped')",
    "live turn": "turns WHERE ended_at IS NULL",
    "push in doubt": "changes WHERE pushing",
    "open batch": "batches WHERE ended_at IS NULL",
    "awaited work": "works WHERE awaited",
}


@dataclass
class Commit:
    hash: str
    tree: str
    parents: list[str]
    keys: list[str]  # Its trailers.
    receipts: list[str]


def unfinished(tx):
    return [
        f"{what}: {id}"
        for what, rows in UNFINISHED.items()
        for id in tx.column(f"SELECT id FROM {rows} AND {OURS}")
    ]


class Evidence:
    def __init__(self, tx, site, history):
        self.site, self.history = site, history
        self.tasks = {f"T-{task.number}": task for task in tx.all(f"SELECT * FROM tasks WHERE {OURS}")}
        self.changes = {change.receipt_id: change for change in tx.all(f"SELECT * FROM changes WHERE {OURS}")}
        self.events = tx.all(f"SELECT * FROM events WHERE {OURS} ORDER BY id")
        for event in self.events:
            event.data = json.loads(event.data)
        self.unfinished = unfinished(tx)
        # Oldest first.
        self.tips = [site.first, *site.git("log", "--walk-reflogs", "--format=%H", site.base).split()[::-1]]
        self.base = self.commits("--reverse", f"{site.first}..{site.base}")
        self.outside = set(site.outside_commits)
        self.landed = [commit for commit in self.base if commit.hash not in self.outside]
        self.passed = set(site.notes("passed"))

    def facts(self, type):
        return [event.data | {"task": event.task_id} for event in self.events if event.type == type]

    def commits(self, *options, named=()):
        listed = self.site.git("log", f"--format={FORMAT}", *options, "--stdin", input=_lines(named))
        rows = (line.split("\t") for line in listed.splitlines())
        return [Commit(hash, tree, *map(str.split, lists)) for hash, tree, *lists in rows]

    def each(self, hashes):
        return self.commits("--no-walk", named=hashes) if hashes else []

    def differences(self, pairs):
        """For each pair of a commit and an older one, under the first: what each path that differs has become."""
        found, paths = {new: {} for new, _ in pairs}, None
        asked = _lines(" ".join(pair) for pair in pairs)
        for line in self.site.git("diff-tree", "--stdin", "-r", "--no-renames", input=asked).splitlines():
            if line.startswith(":"):
                *_, blob, _, path = line.split()
                paths[path] = blob
            else:
                paths = found[line]
        return found

    def paths(self, commit, *folders):
        return self.site.git("ls-tree", "-r", "--name-only", commit, "--", *folders).split()

    def kept_lines(self):
        """Every line of work that the tip of the base, or of any other branch, has."""
        tips = self.site.git("for-each-ref", "--format=%(objectname)", "refs/heads").split()
        return set(self.site.git("grep", "-h", "", *tips, "--", "work").split())


def _lines(words):
    return "".join(f"{word}\n" for word in words)
