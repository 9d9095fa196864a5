from datetime import datetime

from django.utils import timezone

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def age_in_words(moment: datetime, suffix: str = "") -> str:
    """Returns `3 h` and the suffix, or `just now`."""
    seconds = (timezone.now() - moment).total_seconds()
    return next((f"{seconds // size:.0f} {unit}{suffix}" for unit, size in _UNITS if seconds >= size), "just now")
