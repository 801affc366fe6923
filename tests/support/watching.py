"""What a person does about a run: answering what it asks, and reading its log."""

from tests.support.waiting import eventually


def _open_question(person):
    return next((item["question"] for item in person.get_inbox()["items"] if item["question"]), None)


def asked(person):
    """Waits for a question, and gives it."""
    return eventually(lambda: _open_question(person), timeout=90, every=0.1)


def answer(person, words):
    """Waits for a question, answers it, and gives its text."""
    question = asked(person)
    person.answer_question(questionId=question["questionId"], answer=words)
    return question["question"]


def log(person, key):
    """Of all the task's runs."""
    runs = sorted(person.get_task(id=key)["runs"], key=lambda run: run["attempt"])
    entries = [entry for run in runs for entry in person.get_run_log(runId=run["runId"])["entries"]]
    return [(entry["kind"], entry["text"]) for entry in entries]
