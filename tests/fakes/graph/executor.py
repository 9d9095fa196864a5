"""Answers a tree of fields from plain data.

An object is a dict with a `__typename`. A value may be a callable, which is given the field's arguments as keywords
and is only called when the field is selected. So may an item of a list, which can then fail on its own.
"""

from collections.abc import Mapping, Set
from typing import Any

from tests.fakes.graph.operation import Field
from tests.fakes.wire import UnsupportedError

Node = dict[str, Any]


class FieldError(Exception):
    """One field fails and becomes null. When it is `non_null`, the object that holds it does instead."""

    def __init__(self, message: str, *, non_null: bool = False, **details: Any):
        super().__init__(message)
        self.non_null = non_null
        self.entry = {"message": message, **details}


class _NullParentError(Exception):
    pass


def execute(
    fields: list[Field], root: Node, abstract_types: Mapping[str, Set[str]], failing: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """`abstract_types` maps each interface and union, other than Node, to its object types."""
    execution = _Execution(abstract_types, failing or {})
    result = {"data": execution.complete(root, fields, [])}
    return result | {"errors": execution.errors} if execution.errors else result


class _Execution:
    def __init__(self, abstract_types: Mapping[str, Set[str]], failing: Mapping[str, str]):
        self.abstract_types, self.failing = abstract_types, failing
        self.errors: list[dict[str, Any]] = []

    def complete(self, value: Any, fields: list[Field], path: list[str | int]) -> Any:
        if isinstance(value, list):
            return [self._resolve(item, {}, fields, [*path, index]) for index, item in enumerate(value)]
        if value is None:
            return None
        if isinstance(value, dict) != bool(fields):
            raise UnsupportedError(f"{path}: objects need a selection, and scalars take none")
        if not fields:
            return value
        try:
            return {key: self._field(value, same, [*path, key]) for key, same in self._by_key(value, fields).items()}
        except _NullParentError:
            return None

    def _by_key(self, node: Node, fields: list[Field]) -> dict[str, list[Field]]:
        grouped: dict[str, list[Field]] = {}
        for field in fields:
            if all(self._is_a(node, condition) for condition in field.type_conditions):
                grouped.setdefault(field.key, []).append(field)
        return grouped

    def _is_a(self, node: Node, type_name: str) -> bool:
        if type_name == "Node":
            return "id" in node
        return node["__typename"] in self.abstract_types.get(type_name, {type_name})

    def _field(self, node: Node, same: list[Field], path: list[str | int]) -> Any:
        name, arguments = same[0].name, same[0].arguments
        if name not in node:
            raise UnsupportedError(f"no field {node['__typename']}.{name}")
        if error_type := self.failing.get(f"{node['__typename']}.{name}"):
            self.errors.append({"message": "This field failed", "type": error_type, "path": path})
            return None
        if arguments and not callable(node[name]):
            raise UnsupportedError(f"{node['__typename']}.{name} takes no arguments")
        return self._resolve(node[name], arguments, [child for field in same for child in field.children], path)

    def _resolve(self, source: Any, arguments: dict[str, Any], fields: list[Field], path: list[str | int]) -> Any:
        try:
            value = source(**arguments) if callable(source) else source
        except FieldError as error:
            self.errors.append(error.entry | {"path": path})
            if error.non_null:
                raise _NullParentError from error
            return None
        return self.complete(value, fields, path)
