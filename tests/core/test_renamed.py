import pkgutil
from importlib import import_module

import pytest
from django.urls import path

from compass import renamed
from compass.accounts.schemas import Activity
from tests.support.clients import Http

urlpatterns = []


@pytest.mark.parametrize(("old", "new"), renamed.NAMES.items())
def test_an_old_name_gives_the_new_object_with_a_warning(old, new):
    module, _, name = old.rpartition(".")
    with pytest.warns(DeprecationWarning, match=f"is now {new}"):
        assert getattr(import_module(module), name) is pkgutil.resolve_name(new)


@pytest.mark.parametrize(("old", "new"), renamed.MODULES.items())
def test_an_old_module_has_the_new_ones_names_and_no_others(old, new):
    name, value = next((name, value) for name, value in vars(import_module(new)).items() if not name.startswith("_"))
    with pytest.warns(DeprecationWarning, match="is now"):
        assert getattr(import_module(old), name) is value
    assert not hasattr(import_module(old), "no_such_name")


def test_a_viewset_written_with_the_released_base_class_still_serves(application, settings, monkeypatch, agent):
    with pytest.warns(DeprecationWarning, match="is now"):
        from compass.accounts.doors.rest import Door, endpoint
    made = []

    class Echo(Door):
        @endpoint(creates=True)
        def create(self, caller, body: Activity, query: Activity, word: str) -> Activity:
            made.append(word)
            return Activity(activity=f"{caller.handle} {word} {body.activity} {query.activity}")

    settings.ROOT_URLCONF = __name__
    monkeypatch.setitem(globals(), "urlpatterns", [path("echo/<word>", Echo.as_view({"post": "create"}))])
    for _ in range(2):
        options = {"json": {"activity": "b"}, "headers": {"Idempotency-Key": "1"}}
        reply = Http(agent.token).request("POST", "/echo/a?activity=c", **options)
        assert (reply.status_code, reply.json(), made) == (201, {"activity": "mira a b c"}, ["a"])
    assert Http().request("POST", "/echo/a").status_code == 401
