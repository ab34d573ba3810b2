"""A box office that keeps its seats in the tenant's store."""

from stretto import Context, Fatal, skill


@skill(side_effect="write")
def hold_seat(seat: str, ctx: Context) -> str:
    """Hold a seat for this run. Doing it twice is harmless, as it must be after a crash."""
    if ctx.store.setdefault(f"seat:{seat}", ctx.run_id) != ctx.run_id:
        raise Fatal(f"Seat {seat} is taken.")
    return seat


@skill(side_effect="write")
def release_seat(seat: str, ctx: Context) -> None:
    """Give a seat back, if this run holds it."""
    if ctx.store.get(f"seat:{seat}") == ctx.run_id:
        del ctx.store[f"seat:{seat}"]


@skill(estimate={"usd": 0.02})
def print_ticket(seat: str) -> str:
    """Print a ticket. Each one costs two cents of the run's budget."""
    return f"Ticket for {seat}"


@skill(retries=2)
def check_card(card: str) -> str:
    """Test a card's number with Luhn's checksum."""
    digits = [int(digit) for digit in reversed(card) if digit.isdecimal()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    if not digits or total % 10:
        raise Fatal("The card's number is not valid.")  # Trying again would not help.
    return f"card ending in {card[-4:]}"
