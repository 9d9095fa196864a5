"""Reduces a GraphQL request to a plain tree of fields, with its variables, fragments and directives applied."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import graphql

from tests.fakes.wire import Request

parse = lru_cache(maxsize=256)(graphql.parse)


class QueryError(Exception):
    """The whole request fails. `details` become members of the error object."""

    def __init__(self, message: str, **details: Any):
        super().__init__(message)
        self.entry = {"message": message, **details}


@dataclass
class Field:
    name: str
    key: str
    arguments: dict[str, Any]
    type_conditions: tuple[str, ...]
    children: list["Field"]

    @property
    def page_size(self) -> int | None:
        return self.arguments.get("first", self.arguments.get("last"))

    @property
    def lists_nodes(self) -> bool:
        return any(child.name in ("nodes", "edges") for child in self.children)


def descendants(fields: list[Field]) -> Iterator[Field]:
    for field in fields:
        yield field
        yield from descendants(field.children)


class Operation:
    def __init__(self, request: Request):
        if request.document is None:
            raise QueryError("The request has no query.")
        try:
            definitions = parse(request.document).definitions
        except graphql.GraphQLSyntaxError as error:
            raise QueryError(error.message) from error
        self._fragments = {d.name.value: d for d in definitions if isinstance(d, graphql.FragmentDefinitionNode)}
        self.definition = _chosen(definitions, request.json.get("operationName"))
        self.kind = self.definition.operation.value
        self._variables = _variables(self.definition, request.variables)
        self.fields = list(self._flattened(self.definition, ()))

    def _flattened(self, parent: Any, conditions: tuple[str, ...]) -> Iterator[Field]:
        for node in filter(self._included, parent.selection_set.selections):
            if isinstance(node, graphql.FieldNode):
                children = list(self._flattened(node, ())) if node.selection_set else []
                key = (node.alias or node.name).value
                yield Field(node.name.value, key, self._arguments(node), conditions, children)
                continue
            fragment = self._fragment(node.name.value) if isinstance(node, graphql.FragmentSpreadNode) else node
            own = (fragment.type_condition.name.value,) if fragment.type_condition else ()
            yield from self._flattened(fragment, conditions + own)

    def _fragment(self, name: str) -> graphql.FragmentDefinitionNode:
        if name not in self._fragments:
            raise QueryError(f"Fragment {name} is not defined.")
        return self._fragments[name]

    def _included(self, node: Any) -> bool:
        directives = {each.name.value: self._arguments(each).get("if") for each in node.directives or ()}
        return directives.get("include", True) and not directives.get("skip", False)

    def _arguments(self, node: Any) -> dict[str, Any]:
        given = {a.name.value: graphql.value_from_ast_untyped(a.value, self._variables) for a in node.arguments or ()}
        return {name: value for name, value in _defined(given).items() if value is not None}


def _chosen(definitions: Any, name: str | None) -> graphql.OperationDefinitionNode:
    operations = [each for each in definitions if isinstance(each, graphql.OperationDefinitionNode)]
    if name:
        operations = [each for each in operations if each.name and each.name.value == name]
    if len(operations) != 1:
        raise QueryError("The request must select exactly one operation.")
    return operations[0]


def _variables(operation: graphql.OperationDefinitionNode, given: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for definition in operation.variable_definitions or ():
        name = definition.variable.name.value
        if name in given:
            values[name] = given[name]
        elif definition.default_value:
            values[name] = graphql.value_from_ast_untyped(definition.default_value)
        if isinstance(definition.type, graphql.NonNullTypeNode) and values.get(name) is None:
            raise QueryError(f"Variable ${name} is required.")
    return values


def _defined(value: Any) -> Any:
    """Drops the members whose variable was not supplied."""
    if isinstance(value, dict):
        return {name: _defined(each) for name, each in value.items() if each is not graphql.Undefined}
    return [_defined(each) for each in value] if isinstance(value, list) else value
