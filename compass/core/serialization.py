"""Serializes results to JSON. A large read skips its Pydantic models, which would be most of its cost."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import orjson
from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class JsonData(Generic[Model]):
    """Data in the shape of a schema, with every field. REST sends it as it is; pages and tools parse it."""

    schema: type[Model]
    data: dict[str, Any]

    def parsed(self) -> Model:
        return self.schema.model_validate_json(to_json(self.data))


def to_json(data: object) -> bytes:
    """Serializes a `JsonData`, or plain data that may hold Pydantic models and `orjson.Fragment`s."""
    if isinstance(data, JsonData):
        data = data.data
    return orjson.dumps(data, default=_fragment, option=orjson.OPT_UTC_Z)


def _fragment(model: BaseModel) -> orjson.Fragment:
    return orjson.Fragment(model.model_dump_json())
