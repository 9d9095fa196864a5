"""What the provider says of a person, and how much of it Compass believes."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel

from compass.accounts.models import DISPLAY_NAME_LENGTH
from compass.core.fence import one_line

GOOGLE = "https://accounts.google.com"
LONGEST_ADDRESS = 254


class Claims(BaseModel):
    subject: str
    name: str = ""
    email: str = ""
    """In lower case, and empty unless the provider has verified it."""

    @classmethod
    def read(cls, issuer: str, given: Mapping[str, Any]) -> Self:
        name = given.get("name")
        words = "".join(filter(str.isprintable, one_line(name))) if isinstance(name, str) else ""
        return cls(subject=given["sub"], name=words[:DISPLAY_NAME_LENGTH], email=_verified_address(issuer, given))

    @property
    def mailbox(self) -> str:
        return self.email.partition("@")[0]

    @property
    def domain(self) -> str:
        return self.email.partition("@")[2]


def _verified_address(issuer: str, given: Mapping[str, Any]) -> str:
    address = given.get("email")
    if str(given.get("email_verified")).lower() != "true" or not isinstance(address, str):  # Some send a string.
        return ""
    # Anyone can open a private Google account with their work address, and keep it after they leave.
    if issuer == GOOGLE and not given.get("hd"):
        return ""
    mailbox, _, domain = address.strip().partition("@")
    # Checked before the case is lowered, which turns the Kelvin sign into a plain k.
    is_plain = mailbox and domain and domain.isascii() and "@" not in domain and address.strip().isprintable()
    return address.strip().lower() if is_plain and len(address) <= LONGEST_ADDRESS else ""
