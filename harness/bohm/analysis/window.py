"""The stretch of time that `--since` and `--until` select."""

from datetime import UTC, date, datetime, time

from bohm.errors import BohmError
from bohm.tables.sql import literal

Moment = str | date | None


def within(since: Moment, until: Moment) -> str:
    """An SQL condition on `time`. Both ends count, a date stands for its whole day, and no zone means UTC."""
    first, last = _read("since", since, time.min), _read("until", until, time.max)
    if first and last and first > last:
        raise BohmError(f"since ({since}) is later than until ({until}). Swap them.")
    ends = [f"time {sign} TIMESTAMP {literal(end)}" for sign, end in ((">=", first), ("<=", last)) if end]
    return " AND ".join(ends) or "true"


def _read(name: str, moment: Moment, of_day: time) -> datetime | None:
    if moment is None:
        return None
    text = str(moment).strip()
    try:
        found = datetime.fromisoformat(text if len(text) > len("2026-01-31") else f"{text}T{of_day}")
    except ValueError:
        raise BohmError(
            f"{name} needs a date or a time, such as 2026-01-31 or 2026-01-31T09:00, not {text!r}."
        ) from None
    return found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found
