"""A cost worked out from a model's list prices, which come with the genai-prices package. Nothing is fetched."""

from functools import lru_cache
from typing import NamedTuple

from claimboard.board.core.ledger import MILLIONTHS

# Prices rise for very long requests. A run's total is many requests, so it is priced as short ones.
SAMPLE_TOKENS = 1000


class Prices(NamedTuple):
    """In millionths of a dollar for a token."""

    input: float
    cached: float
    output: float

    def of(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> int:
        fresh = max(input_tokens - cached_tokens, 0)
        return round(fresh * self.input + cached_tokens * self.cached + output_tokens * self.output)


@lru_cache(1000)
def of_model(model: str) -> Prices | None:
    from genai_prices import Usage, calc_price  # It takes a third of a second to load.

    def price(*kinds: str) -> float:
        sample = Usage(**dict.fromkeys(kinds, SAMPLE_TOKENS))
        return float(calc_price(sample, model).total_price) * MILLIONTHS / SAMPLE_TOKENS

    try:
        return Prices(
            price("input_tokens"), price("input_tokens", "cache_read_tokens"), price("output_tokens")
        )
    except LookupError:
        return None
