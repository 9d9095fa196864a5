from typing import NamedTuple

from compass.refs import Ref
from forge.clients.failures import PermanentError

LARGEST_BODY_BYTES = 65_536


class Comment(NamedTuple):
    id: str
    url: str


class CommentGoneError(PermanentError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(f"The comment on {ref} was deleted.")
