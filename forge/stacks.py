"""Stacks: open pull requests that are based on one another's branches."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from compass.refs import Ref


class Layer(NamedTuple):
    """One open pull request."""

    ref: Ref
    head_repo: str
    head_branch: str
    base_branch: str
    base_is_shared: bool = False
    """Its base is the default branch or a protected one, which is nobody's parent."""


class Place(NamedTuple):
    position: int
    """1 is the bottom."""
    size: int
    """How many pull requests the whole stack holds, over all its branches."""
    tip: Ref
    """The lowest-numbered tip above this pull request, or itself."""


def find_stacks(layers: Iterable[Layer]) -> dict[Ref, Place]:
    """A pull request that stands alone is left out."""
    parents = _parents(sorted(set(layers)))
    children = defaultdict(list)
    for child, parent in parents.items():
        children[parent].append(child)
    places: dict[Ref, Place] = {}
    for bottom in children.keys() - parents.keys():
        upwards, positions = [bottom], {bottom: 1}
        for ref in upwards:
            upwards += children[ref]
            positions |= dict.fromkeys(children[ref], positions[ref] + 1)
        for ref in reversed(upwards):
            tip = min((places[child].tip for child in children[ref]), default=ref)
            places[ref] = Place(positions[ref], len(upwards), tip)
    return places


def _parents(layers: list[Layer]) -> dict[Ref, Ref]:
    """Where two share a head branch the lower number is the parent, and a cycle is cut below its lowest number."""
    # A fork's branch is not in the repository, whatever it is called.
    heads = {
        (each.ref.repo, each.head_branch): each.ref for each in reversed(layers) if each.head_repo == each.ref.repo
    }
    parents: dict[Ref, Ref] = {}
    for layer in reversed(layers):
        parent = ancestor = None if layer.base_is_shared else heads.get((layer.ref.repo, layer.base_branch))
        while ancestor and ancestor != layer.ref:
            ancestor = parents.get(ancestor)
        if parent and not ancestor:
            parents[layer.ref] = parent
    return parents
