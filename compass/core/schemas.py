"""The base of every input schema, and the wording of what is wrong with an input."""

import difflib
import json
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, PydanticCustomError

from compass.core.errors import InvalidArgument
from compass.core.payloads import path_of, without_terminal_codes


class Choice(StrEnum):
    """Read in any letter case, with `-` or a space for `_`."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not isinstance(value, str):
            return None
        wanted = "_".join(value.lower().replace("-", " ").split())
        return next((member for member in cls if member.value == wanted), None)

    @classmethod
    def choices(cls) -> list[tuple[str, str]]:
        """For a model field."""
        return [(member.value, member.value.replace("_", " ")) for member in cls]


def _unix_line_ends(value: object) -> object:
    return value.replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else value


UNIX_LINES = BeforeValidator(_unix_line_ends)
"""Goes after the length limit in an `Annotated`, so that a line end counts once however it was typed."""


class Input(BaseModel):
    """What a caller sends. Strings lose their outer space and any terminal colour codes.

    Null means the same as absent. So does a blank string for an optional field that has no use for one: models often
    fill in every field of a tool.
    """

    model_config = ConfigDict(str_strip_whitespace=True, extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def parse(cls, data: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise _refusal(error.errors(include_url=False)[0]) from None

    @model_validator(mode="before")
    @classmethod
    def _known_and_given(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for name in data:
            if name not in cls.model_fields and cls.model_config.get("extra") == "forbid":
                raise problem(name[:80], _unknown(name[:80], cls.model_fields))
        given = {name: _without_colour(value) for name, value in data.items() if value is not None}
        return {name: value for name, value in given.items() if not (_is_blank(value) and _blank_is_absent(cls, name))}


class InParts(Input):
    """The arguments of a tool whose result may not fit in one. `Fence.part` says what to pass, so they need not."""

    skip: int = Field(0, ge=0)


def skip_of(arguments: Input) -> int:
    """A program may call a tool's function with the input that it took before it had parts."""
    return arguments.skip if isinstance(arguments, InParts) else 0


def _without_colour(value: object) -> object:
    if isinstance(value, list):
        return [_without_colour(item) for item in value]
    return without_terminal_codes(value) if isinstance(value, str) else value


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value.strip()


def _blank_is_absent(schema: type[Input], name: str) -> bool:
    return name in schema.model_fields and _is_optional_and_refuses_blank(schema.model_fields[name])


@cache
def _is_optional_and_refuses_blank(field: FieldInfo) -> bool:
    """Where "" is a valid value it stays, since it may clear what is stored."""
    try:
        TypeAdapter(field.rebuild_annotation()).validate_python("")
    except ValidationError:
        return not field.is_required()
    return False


def added_since_release(default: object) -> Any:
    """A new optional field of a released input that creates something.

    A repeat is known by a hash of the input. So that a call from before an upgrade keeps its hash, the field is left
    out of it unless it is given.
    """
    return Field(default, exclude_if=lambda value: value == default)


def problem(field: str, detail: str) -> PydanticCustomError:
    """Raised by a model's validator to blame one of its fields."""
    return PydanticCustomError("field", "{detail}", {"field": field, "detail": detail})


def _unknown(name: str, fields: Iterable[str]) -> str:
    if nearest := difflib.get_close_matches(name.lower(), fields, n=1, cutoff=0):
        return f"is not a field. The nearest is {nearest[0]!r}; all are: {', '.join(fields)}"
    return "is not a field; this call takes none"


def _refusal(error: ErrorDetails) -> InvalidArgument:
    location, context, given = list(error["loc"]), error.get("ctx", {}), error["input"]
    match error["type"]:
        case "field":
            location.append(context["field"])
            reason = context["detail"]
        case "missing":
            reason = "is required"
        case "string_too_long":
            reason = f"has {len(given.strip())} characters; the limit is {context['max_length']}"
        case "string_too_short" | "too_short" if context["min_length"] == 1:
            reason = "cannot be empty"
        case "too_long":
            reason = f"has {len(given)} entries; the limit is {context['max_length']}"
        case "model_type" | "model_attributes_type" | "dict_type":
            reason = "should be a JSON object"
        case "enum":
            reason = f"should be {context['expected']}, not {json.dumps(given, default=str)[:80]}"
        case _:
            reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    field = path_of(location)
    return InvalidArgument(f"{field or 'The body'} {reason.rstrip('.')}.", field)
