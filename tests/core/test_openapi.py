from collections import defaultdict
from unittest import mock

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.plumbing import ComponentRegistry


def test_no_two_types_share_a_name_in_the_schema():
    """The second would silently be documented as the first."""
    members, register = defaultdict(set), ComponentRegistry.register_on_missing

    def record(registry, component):
        members[component.name].add(tuple(component.schema.get("enum") or component.schema.get("properties", ())))
        register(registry, component)

    with mock.patch.object(ComponentRegistry, "register_on_missing", record):
        SchemaGenerator().get_schema(public=True)
    assert "Verdict" in members
    assert {name: found for name, found in members.items() if len(found) > 1} == {}
