"""A service's HTTP reply, and the Pydantic bases that validate its JSON."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic.alias_generators import to_camel

from compass.core.errors import InvalidArgument
from compass.core.payloads import storable
from forge.providers.errors import ForgeError, RetryableError, UncertainError
from forge.providers.types import LARGEST_NUMBER

T = TypeVar("T")
ShapeT = TypeVar("ShapeT", bound=BaseModel)

LONGEST_QUOTE = 200

Number = Annotated[int, Field(ge=1, le=LARGEST_NUMBER)]
RepoName = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$", max_length=180), AfterValidator(str.lower)
]


def _or_none(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


Lenient = Annotated[T | None, WrapValidator(_or_none)]
"""A list item that becomes None if it is invalid, so that the rest of the list can still be used."""


class CamelShape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class PageInfo(CamelShape):
    has_next_page: bool
    end_cursor: str | None


class Nodes(CamelShape, Generic[T]):
    nodes: list[T]


class Page(Nodes[T], Generic[T]):
    page_info: PageInfo

    @property
    def next_cursor(self) -> str | None:
        return self.page_info.end_cursor if self.page_info.has_next_page else None


@dataclass(frozen=True, kw_only=True)
class Reply:
    service: str
    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)
    next_url: str | None
    sent_at: datetime
    to_a_write: bool
    secrets: tuple[str, ...] = field(repr=False)
    redirected: bool = False

    @cached_property
    def json(self) -> Any:
        """The decoded body without the characters that PostgreSQL refuses, or None if it is not JSON."""
        try:
            return _cleaned(json.loads(self.body))
        except (ValueError, RecursionError):
            return None

    def read(self, shape: type[ShapeT], *path: str) -> ShapeT:
        """Validates the part of the body at `path`."""
        try:
            return shape.model_validate(dig(self.json, *path))
        except ValidationError as error:
            place = ".".join(map(str, (*path, *error.errors()[0]["loc"])))
            # The validation error quotes its input, which can be a freshly minted token.
            raise self.failure(f"sent a reply that Compass cannot read (at {place or 'its start'})") from None

    def failure(self, what_it_did: str) -> ForgeError:
        return (UncertainError if self.to_a_write else RetryableError)(f"{self.service} {what_it_did}.")

    def quote(self, text: object) -> str:
        """Returns the service's words on one short line, with any credentials that they echo removed."""
        quoted = storable(str(text))
        for secret in self.secrets:
            quoted = quoted.replace(secret, "[secret]")
        return " ".join(quoted.split())[:LONGEST_QUOTE].rstrip(".")

    def number(self, header: str) -> int | None:
        text = self.headers.get(header, "")
        return int(text) if re.fullmatch("[0-9]{1,15}", text) else None

    @property
    def graphql_errors(self) -> list[dict[str, Any]]:
        errors = dig(self.json, "errors")
        return [error for error in errors if isinstance(error, dict)] if isinstance(errors, list) else []


def dig(value: Any, *path: str) -> Any:
    """Returns the member at `path` of decoded JSON, or None if any step is missing."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def decode_webhook(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise InvalidArgument("The body is not valid JSON.") from None


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {name: _cleaned(member) for name, member in value.items()}
    return [_cleaned(item) for item in value] if isinstance(value, list) else value
