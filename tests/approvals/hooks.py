"""The calls that `compass-agent approval` makes, to the application in this process."""

import secrets
from datetime import timedelta

from django.utils import timezone

from compass.accounts import tokens
from compass.agent import prompts
from compass.approvals.models import Approval

ASKED = [
    {"question": "Which lock?", "header": "Lock", "options": [{"label": "Row"}, {"label": "Advisory"}]},
    {"question": "Which tests?", "options": [{"label": "Unit"}, {"label": "Browser"}], "multiSelect": True},
]


def command(text):
    return prompts.command(text, {})


def questions():
    return prompts.questions(ASKED, "multiSelect", {})


class Hook:
    def __init__(self, client, content, dialog="shown"):
        self.client, self.key = client, secrets.token_hex(16)
        self.opening = {"key": self.key, "tool": "Bash", "dialog": dialog, "content": content}

    def open(self, **options):
        self.opened = self.client.post("prompts/open", self.opening, **options)
        return self

    def keep_waiting(self):
        """As if it went on calling for an hour, for a test that may outlast `SILENT_AFTER`."""
        Approval.objects.filter(pk=self.approval.pk).update(heard_at=timezone.now() + timedelta(hours=1))
        return self

    def wait(self, seconds=0):
        return self.client.post("prompts/wait", {"key": self.key, "seconds": seconds})

    def close(self, used=False):
        self.client.post("prompts/close", {"key": self.key, "used": used})

    @property
    def approval(self):
        return Approval.objects.get(key_digest=tokens.digest(self.key))

    @property
    def route(self):
        return f"approvals/{self.approval.pk}"
