import pytest

from tests.support.landing import PretendRunner


@pytest.fixture
def runner(workspace):
    return PretendRunner(workspace)


@pytest.fixture
def notices(person):
    return lambda: [item["text"] for item in person.get_inbox()["items"] if item["kind"] == "notice"]


@pytest.fixture
def review(person):
    def decide(key, decision="accept", **more):
        [item] = [
            item for item in person.get_inbox()["items"] if item["key"] == key and item["kind"] != "notice"
        ]
        return person.review_task(id=key, decision=decision, receiptId=item.get("receiptId"), **more)

    return decide
