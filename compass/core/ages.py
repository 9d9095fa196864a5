from datetime import UTC, datetime

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def age_in_words(moment: datetime, suffix: str = "") -> str:
    """Returns `3 h` and the suffix, or `just now`."""
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{int(seconds // size)} {unit}{suffix}"
    return "just now"


def duration_in_words(seconds: float) -> str:
    """Returns the largest unit and what is left of the next, such as `3 h 20 min`."""
    parts: list[str] = []
    for unit, size in _UNITS:
        count, seconds = divmod(seconds, size)
        if count or parts:
            parts.append(f"{count:.0f} {unit}" if count else "")
    return " ".join(parts[:2]).strip() or "under a minute"
