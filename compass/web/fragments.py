"""Keys for `{% cache %}`, with which each process keeps the HTML of an inbox row or a task for a minute."""

import hashlib
import pickle

from pydantic_core import to_json

from compass.refs import Grammar


def version(grammar: Grammar, *shown: object, models: object) -> str:
    """A hash of all that a fragment shows, so only an age in it can lag. Pydantic `models` are slow to pickle."""
    return hashlib.blake2b(pickle.dumps((hash(grammar), shown, to_json(models))), digest_size=16).hexdigest()
