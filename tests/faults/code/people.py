"""The person who gives the runners work, reviews some of it, and drops some as it lands."""

from tests.faults.actors import Actor
from tests.faults.code.site import PROJECT

# A task's title tells its command what to do.
TITLES = {"plain": 88, "fail": 4, "conflict": 5, "clash": 3}
OPEN = ("todo", "doing", "verifying", "review", "landing")


class Lead(Actor):
    def __init__(self, history, member, send, chance):
        super().__init__(self, member, send, chance)  # A crew of one.
        self.history = history

    def counts(self):
        return self.call("get_board_state").answer.get("counts", {})

    def open_tasks(self):
        counts = self.counts()
        return sum(counts.get(status, 0) for status in OPEN)

    def plan(self, titles, reviewed=0.0):
        tasks = [
            {"title": title, "project": PROJECT, "needsReview": self.sometimes(reviewed)} for title in titles
        ]
        return [task["key"] for task in self.call("create_tasks", tasks=tasks).answer["tasks"]]

    def keep_open(self, count):
        if (lacking := count - self.open_tasks()) > 0:
            self.plan(self.chance.choices(list(TITLES), TITLES.values(), k=lacking), reviewed=0.05)

    def work_on_the_inbox(self):
        for item in self.call("get_inbox", limit=20).answer.get("items", []):
            if item["kind"] == "notice":
                self.call("dismiss_notice", noticeId=item["noticeId"])
            else:
                decision = "accept" if item["kind"] == "review" and self.sometimes(0.8) else "rework"
                seen = {"id": item["taskId"], "receiptId": item["receiptId"]}
                self.call("review_task", **seen, decision=decision, note=self.words())

    def drop(self, key):
        self.call("update_task", id=key, status="dropped")

    def drop_one_that_is_landing(self):
        if landing := self.call("search", status="landing").answer.get("tasks"):
            self.drop(self.any_of(landing)["key"])
