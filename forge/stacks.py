"""Stacks: open pull requests that are based on one another's branches."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from compass.refs import Ref


class Layer(NamedTuple):
    """One open pull request."""

    ref: Ref
    head_repo: str
    head_branch: str
    base_branch: str


class Place(NamedTuple):
    position: int
    """1 is the bottom."""
    size: int
    """How many pull requests the whole stack holds, over all its branches."""
    tip: Ref
    """The lowest-numbered tip above this pull request, or itself."""


def stacks_among(rows: Sequence[tuple[str, str, str, str]]) -> dict[str, Place]:
    """Runs `find_stacks` on rows with the fields of `Layer`, by stored ref. It skips those that cannot be stacked."""
    joints = {head for _, _, head, _ in rows} & {base for _, _, _, base in rows}
    layers = (
        Layer(Ref.from_stored(ref), head_repo, head, base)
        for ref, head_repo, head, base in rows
        if head in joints or base in joints
    )
    return {str(ref): place for ref, place in find_stacks(layers).items()} if joints else {}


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
        parent = ancestor = heads.get((layer.ref.repo, layer.base_branch))
        while ancestor and ancestor != layer.ref:
            ancestor = parents.get(ancestor)
        if parent and not ancestor:
            parents[layer.ref] = parent
    return parents
