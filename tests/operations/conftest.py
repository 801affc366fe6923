import pytest
from prometheus_client.parser import text_string_to_metric_families


@pytest.fixture
def scrape():
    """`scrape(server)["name", "label's value", ...]` is that sample's value. Labels go in order of name."""

    def read(server):
        return {
            (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
            for family in text_string_to_metric_families(server.http.get("/metrics").text)
            for sample in family.samples
        }

    return read
