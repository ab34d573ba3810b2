"""A shop that keeps its books in `ctx.store`, under `ctx.key`, so a repeat changes nothing."""

from pathlib import Path

from stretto import Context, skill


@skill
def reserve(item: str, ctx: Context) -> str:
    ctx.store[ctx.key] = f"reserved: {item}"
    return ctx.key


@skill
def release(reservation: str, ctx: Context) -> None:
    ctx.store.pop(reservation, None)


@skill
def charge(customer: str, price: float, ctx: Context) -> str:
    ctx.store[ctx.key] = f"charged: {customer}, {price:g}"
    return ctx.key


@skill
def refund(payment: str, ctx: Context) -> None:
    ctx.store.pop(payment, None)


@skill(retries=1, backoff="100ms")
def ship(item: str, customer: str) -> str:
    if Path("strike").exists():
        raise ConnectionError("The carrier is on strike.")
    return f"{item} for {customer}"


@skill
def books(ctx: Context) -> list[str]:
    return sorted(ctx.store.values())
