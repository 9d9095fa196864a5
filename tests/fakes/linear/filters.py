"""Linear's filter language, applied to GraphQL nodes."""

import operator
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from tests.fakes.clock import now
from tests.fakes.graph.executor import Node
from tests.fakes.graph.relay import listed
from tests.fakes.linear.errors import invalid_input
from tests.fakes.wire import UnsupportedError

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
DURATION = re.compile(r"(-?)P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?")
COMPARATORS = {
    "eq": operator.eq,
    "neq": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda value, options: value in listed(options),
    "nin": lambda value, options: value not in listed(options),
    "eqIgnoreCase": lambda value, other: value.lower() == other.lower(),
}


def passes(node: Node, conditions: dict[str, Any] | None) -> bool:
    return all(_holds(node, name, each) for name, each in (conditions or {}).items() if each is not None)


def _holds(node: Node, name: str, condition: Any) -> bool:
    if name == "and":
        return all(passes(node, each) for each in listed(condition))
    if name == "or":  # Two keys in one branch are alternatives too.
        return any(passes(node, {key: value}) for each in listed(condition) for key, value in each.items())
    if name not in node:
        raise UnsupportedError(f"no filter on {node['__typename']}.{name}")
    value = node[name]() if callable(node[name]) else node[name]
    if isinstance(value, dict) and "some" in condition:
        return any(passes(item(), condition["some"]) for item in value["nodes"])
    if isinstance(value, dict):
        return passes(value, condition)
    return all(_compares(name, value, how, operand) for how, operand in condition.items() if operand is not None)


def _compares(name: str, value: Any, how: str, operand: Any) -> bool:
    if how == "null":
        return (value is None) == operand
    if how not in COMPARATORS:
        raise UnsupportedError(f"no comparator {how}")
    if name == "id" and not all(UUID.fullmatch(each) for each in listed(operand)):
        raise invalid_input("Argument Validation Error", f"{how} must be a UUID.")
    if value is None:
        return False
    if name.endswith("At"):
        value, operand = _moment(value), _moment(operand)
    return COMPARATORS[how](value, operand)


def _moment(text: str) -> datetime:
    if duration := DURATION.fullmatch(text):
        amounts = (int(amount or 0) for amount in duration.groups()[1:])
        length = timedelta(**dict(zip(("weeks", "days", "hours", "minutes", "seconds"), amounts, strict=True)))
        return now() - length if duration[1] else now() + length
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
