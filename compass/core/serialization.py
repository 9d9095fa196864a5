"""Results that skip their models: in a large read, building and dumping those would be most of the cost."""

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

    def json(self) -> bytes:
        return to_json(self.data)

    def parsed(self) -> Model:
        return self.schema.model_validate_json(self.json())


def to_json(data: object) -> bytes:
    """It may hold models, and JSON text in an `orjson.Fragment`."""
    return orjson.dumps(data, default=_fragment, option=orjson.OPT_UTC_Z)


def _fragment(model: BaseModel) -> orjson.Fragment:
    return orjson.Fragment(model.model_dump_json())
