"""Prices as plain numbers, which are quick to use and to cache. They come from the meter's list."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from trice.cost.calls import Call, Dollars

if TYPE_CHECKING:
    from trice.formats.metering import Price

_CHEAPER = {
    r"claude.*(opus|fable|mythos)": "claude-sonnet-5-6",
    r"claude.*sonnet": "claude-haiku-5-5",
    r"gpt-\d(?!.*(mini|nano|luna))": "gpt-5.4-mini",
    r"gemini.*pro": "gemini-3.8-flash",
    r"gemini.*flash(?!-lite)": "gemini-3.5-flash-lite",
}
"""The current model of the same maker's next size down."""


class Tariff(Struct, frozen=True):
    """US dollars for a million tokens, with the fields of `formats.metering.Price`."""

    input: float
    cache_read: float
    cache_write: float
    output: float
    cache_write_1h: float | None = None
    tiers: tuple[Tariff, ...] = ()
    above: int = 0
    is_own: bool = False
    """The user gave it."""

    def rates(self, call: Call) -> Tariff:
        """The rates for a long request don't apply to a total over many requests."""
        found = self
        for tier in self.tiers if call.kind != "total" else ():
            if call.input_tokens > tier.above >= found.above:
                found = tier
        return found

    def cost(self, call: Call) -> Dollars | None:
        """None where some cache writes were for an hour, and that has no price."""
        rates, hour = self.rates(call), call.hour_writes
        if hour and rates.cache_write_1h is None:
            return None
        written = (call.cache_write - hour) * rates.cache_write + hour * (rates.cache_write_1h or 0)
        return (
            call.fresh_input * rates.input / 1e6,
            call.cache_read * rates.cache_read / 1e6,
            written / 1e6,
            call.output * rates.output / 1e6,
        )

    def as_price(self) -> Price:
        from trice.formats.metering import Price, Rates

        def rates(of: Tariff) -> dict[str, float]:
            return {name: getattr(of, name) for name in Rates.model_fields}

        tiers = [rates(tier) | {"above": tier.above} for tier in self.tiers]
        return Price.model_validate(rates(self) | {"tiers": tiers})


type Tariffs = dict[str, Tariff | None]
"""By model. None where the price is unknown."""


@cache
def cheaper_than(model: str) -> str | None:
    return next((to for kind, to in _CHEAPER.items() if re.search(kind, model.lower())), None)


def with_cheaper(models: Iterable[str]) -> list[str]:
    """The models whose prices are needed to report on these."""
    return sorted({name for model in models for name in (model, cheaper_than(model)) if name})


def listed_tariffs(models: Iterable[str]) -> Tariffs:
    from trice.meter.prices import list_price

    found = {model: None if "+" in model else list_price("", model) for model in models}
    return {
        model: msgspec.convert(price.model_dump(), Tariff) if price else None
        for model, price in found.items()
    }


def overruled(listed: Tariffs, own: Tariffs) -> Tariffs:
    """As in the meter, the user's price for a model holds for its dated names too."""
    if not own:
        return listed
    from trice.meter.prices import is_dated

    def chosen(model: str) -> Tariff | None:
        undated = (own[name] for name in own if is_dated(model, name))
        return own.get(model) or next(undated, listed[model])

    return {model: chosen(model) for model in listed}


def own_tariffs(prices: Mapping[str, Price]) -> Tariffs:
    return {
        model: msgspec.convert(price.model_dump() | {"is_own": True}, Tariff)
        for model, price in prices.items()
    }
