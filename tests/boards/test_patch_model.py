"""Random patches through the real service and database, against the rules written out over plain dicts."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boards import storage
from boards.models import NamedRef
from compass.core.errors import InvalidArgument
from tests.factories import AgentFactory, write_board

KEYS = st.sampled_from("abcd")
REFS = st.sampled_from(["ENG-1", "ENG-2", "acme/api#3"])
TEXT = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)
TASKS = st.fixed_dictionaries(
    {"key": KEYS, "title": TEXT | TEXT.map(str.lower) | st.none()},
    optional={
        "note": TEXT | st.just("") | st.none(),
        "state": st.sampled_from(["active", "done", None]),
        "primary_ref": REFS | st.just("") | st.none(),
        "refs": st.lists(REFS, unique=True) | st.none(),
    },
)
PATCHES = st.fixed_dictionaries(
    {},
    optional={
        "tasks": st.lists(TASKS, max_size=3),
        "remove": st.lists(KEYS, max_size=2),
        "focus": KEYS | st.just("") | st.none(),
        "halt": st.fixed_dictionaries({"kind": st.sampled_from(["done", "blocked"])}) | st.none(),
        "clear_halt": st.booleans(),
    },
)


def expected(model, patch):
    """The model after the patch, or None if it is refused."""
    model, edits = copy.deepcopy(model), patch.get("tasks", [])
    if len({edit["key"] for edit in edits}) < len(edits) or (patch.get("halt") and patch.get("clear_halt")):
        return None
    for key in patch.get("remove", []):
        model["tasks"].pop(key, None)
        if model["focus"] == key:
            model["focus"] = ""
    for edit in edits:
        task = model["tasks"].setdefault(edit["key"], {"note": "", "state": "active", "primary_ref": "", "refs": []})
        task.update({name: value for name, value in edit.items() if value is not None})
        if "title" not in task:
            return None
    if patch.get("focus") is not None:
        if patch["focus"] and patch["focus"] not in model["tasks"]:
            return None
        model["focus"] = patch["focus"]
    if "halt" in patch or patch.get("clear_halt"):
        model["halt"] = (patch.get("halt") or {}).get("kind")
    return model | {"version": model["version"] + 1}


@settings(max_examples=80)
@given(patches=st.lists(PATCHES, min_size=3, max_size=10))
def test_any_sequence_of_patches_matches_a_plain_model(user, patches):
    agent = AgentFactory(owner=user)
    model = {"tasks": {}, "focus": "", "halt": None, "version": 0}
    for patch in patches:
        if after := expected(model, patch):
            write_board(agent, **patch)
            model = after
        else:
            with pytest.raises(InvalidArgument):
                write_board(agent, **patch)

        board = storage.load(agent.pk)
        tasks = [
            task.model_dump(include={"key", "title", "note", "state", "refs"}) | {"primary_ref": task.primary_ref or ""}
            for task in board.tasks
        ]
        assert tasks == list(model["tasks"].values())
        assert (board.focus or "", board.halt and board.halt.kind) == (model["focus"], model["halt"])
        assert board.version == model["version"]
        named = {ref for task in tasks for ref in [task["primary_ref"], *task["refs"]] if ref}
        assert set(NamedRef.objects.filter(agent=agent).values_list("ref", flat=True)) == named
