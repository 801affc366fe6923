"""Shorthand for writing and reading logs."""


def append(agent, turn, number, *texts, kind="output", **options):
    entries = [{"kind": kind, "text": text} for text in texts]
    return agent.append_log(turnId=turn["turnId"], number=number, entries=entries, **options)


def entries_of(reader, turn):
    """All that the log of a turn's run holds now."""
    entries, page = [], {"more": True, "nextCursor": None}
    while page["more"]:
        page = reader.get_run_log(runId=turn["claim"]["runId"], cursor=page["nextCursor"])
        entries += page["entries"]
    return entries


def text_of(entries):
    return [line for entry in entries for line in entry["text"].split("\n")]
