"""Reads a submitted form, and tells the page that its action succeeded."""

from collections.abc import Sequence

from django.http import HttpResponse, QueryDict
from django.template.loader import render_to_string
from django.utils.html import conditional_escape
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from compass.comms.blocks import Question


def filled_in(data: QueryDict, *names: str) -> dict[str, str]:
    """Returns the named fields that are not blank, so that a schema's defaults apply to the rest."""
    return {name: data.get(name, "") for name in names if data.get(name, "").strip()}


def answers_in(data: QueryDict, questions: Sequence[Question]) -> list[dict[str, object]]:
    """Returns a `NewAnswer`'s fields for each question, from the fields `options-N` and `text-N`."""
    return [
        {"question": question.id, "options": data.getlist(f"options-{n}"), "text": data.get(f"text-{n}")}
        for n, question in enumerate(questions)
    ]


def success(message: str = "") -> HttpResponse:
    """Shows `message` in the form's `<output>`, and triggers the `done` event, on which forms.js clears the form.

    To refuse an action, raise a `CompassError`. The form then shows its message and keeps what was typed.
    """
    return trigger_client_event(HttpResponse(conditional_escape(message)), "done")


def shown_once(what: str, secret: str) -> HttpResponse:
    """A success that shows a new token or link, with a button that copies it."""
    return success(render_to_string("web/partials/secret.html", {"what": what, "secret": secret}))


def success_at(address: str) -> HttpResponse:
    """Clears the form as `success` does, and then opens another page."""
    return trigger_client_event(HttpResponseClientRedirect(address), "done")
