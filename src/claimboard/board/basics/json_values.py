"""Counts the values in JSON text without parsing it. A few MiB hold millions, and each would cost time later."""

from claimboard.board.basics.refusals import Refusal

MOST_VALUES = 50_000  # The largest create_tasks has about 43,000.


class ValueCount:
    """Of one call, whose arguments may come as several texts."""

    def __init__(self) -> None:
        self._left = MOST_VALUES

    def add(self, text: str) -> None:
        """Every value but the first follows a comma or an opening bracket that is not in a string."""
        without_escapes = text.replace("\\\\", "").replace('\\"', "")
        # Between so many quotes there are too many values, whatever the rest holds.
        outside_strings = "".join(without_escapes.split('"', 6 * MOST_VALUES)[::2])
        self._left -= sum(map(outside_strings.count, ",[{"))
        if self._left < 0:
            raise Refusal(
                "too_large",
                f"The request has over {MOST_VALUES:,} JSON values.",
                "Send less in one call. A lease that you hold still stands.",
            )
