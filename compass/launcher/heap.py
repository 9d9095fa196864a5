"""Keeps the garbage collector off what a process loads at its start, all of which lives as long as the process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Passes over a heap that only grows would take a fifth of the start, and delay the exit too."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
