"""What a request used, and its price by genai-prices, which is slow to import."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider

from stretto.skills.model_settings import Price

#: A stream leaves out a count of zero.
_ZEROS = dict.fromkeys(("prompt_tokens", "completion_tokens", "input_tokens", "output_tokens"), 0)


@dataclass(frozen=True, slots=True)
class Bill:
    """What a request used, by the kinds of token that are priced apart."""

    counts: genai_prices.Usage
    #: What else its price depends on, such as its `service_tier`.
    terms: Mapping[str, str]
    #: The one that answered, if the reply says.
    model: str | None = None

    @classmethod
    def of(cls, input: int, output: int, request: Mapping[str, Any], **kinds: int) -> "Bill":
        counts = genai_prices.Usage(input_tokens=input, output_tokens=output, **kinds)
        return cls(counts, _terms(request))

    @classmethod
    def read(cls, reply: Mapping[str, Any], provider: str, flavor: str) -> "Bill | None":
        """From a reply's body. None if that does not say, as some servers' does not."""
        usage = reply.get("usage") or reply.get("usageMetadata") or {}
        body = {**reply, "usage": _ZEROS | usage}
        try:
            model, counts = _provider(provider).extract_usage(body, api_flavor=flavor)
        except (ValueError, TypeError):
            return None
        # Some gateways leave what was cached out of the prompt's count.
        if (cached := counts.cache_read_tokens or 0) > (counts.input_tokens or 0):
            counts += genai_prices.Usage(input_tokens=cached)
        bill = cls(counts, _terms({**usage, **reply}), model)
        total = usage.get("total_tokens")
        if isinstance(total, int) and total > bill.tokens:  # Some count reasoning only there.
            bill = replace(
                bill, counts=counts + genai_prices.Usage(output_tokens=total - bill.tokens)
            )
        return bill if bill.tokens else None

    @property
    def tokens(self) -> int:
        return int(self.counts.input_tokens or 0) + int(self.counts.output_tokens or 0)

    def cost(self, model: str, provider: str, url: str | None, price: Price | None) -> float | None:
        """In dollars, or None if the price is unknown. `provider` is the one whose API it used."""
        read, written = self.counts.input_tokens or 0, self.counts.output_tokens or 0
        if price:
            return (float(read) * price.input + float(written) * price.output) / 1e6
        if not (listed := _listed(model, provider, url)):
            return None
        seller = listed[0].id
        calculate = partial(genai_prices.calc_price, provider_id=seller, price_context=self.terms)
        try:
            found = calculate(self.counts, model)
        except ValueError:  # Its kinds of token do not add up, but it has been billed.
            found = calculate(genai_prices.Usage(input_tokens=read, output_tokens=written), model)
        return float(found.total_price)


def _terms(fields: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(fields[name]) for name in ("service_tier", "speed") if fields.get(name)}


@cache
def _provider(id: str) -> Provider:
    return next(one for one in get_snapshot().providers if one.id == id)


def context_window(model: str, provider: str, url: str | None) -> int | None:
    found = _listed(model, provider, url)
    return found[1].context_window if found else None


@lru_cache(256)
def _listed(model: str, provider: str, url: str | None) -> tuple[Provider, ModelInfo] | None:
    """An unknown URL that serves a provider's own model is a gateway to that provider."""
    makers = dict.fromkeys((provider, "openai", "anthropic", "google"))
    for id, address in (*([(None, url)] if url else ()), *((maker, None) for maker in makers)):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(model, None, id, address)
    return None
