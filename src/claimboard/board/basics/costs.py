"""A cost in words, the same on a terminal and on a page."""


def in_words(cost_usd: float | None, estimated: bool = False, partial: bool = False) -> str:
    if cost_usd is None:
        return "unknown"
    amount = f"${cost_usd:,.2f}" if cost_usd >= 0.005 or not cost_usd else "under $0.01"
    return f"{'about ' if estimated else ''}{amount}{', and some unknown' if partial else ''}"
