"""What `compass-agent` sends, and the lines of a transcript that it makes that from."""

import json

from django.utils import timezone

SONNET = "claude-sonnet-4-5"
"""$3 for a million tokens of input, $15 for output, $0.30 for cache reads, and $3.75 or $6 for cache writes."""


def report(client, *, conversation="c", at=None, model=SONNET, earlier=False, **tokens):
    total = {"conversation": conversation, "at": str(at or timezone.now()), "model": model, "earlier": earlier}
    return client.post("usage/totals", {"totals": [total | {"tokens": tokens}]})["new_tokens"]


def costs(client, group_by="agent", **query):
    return {row["key"]: row["cost_usd"] for row in client.get("usage", group_by=group_by, **query)["results"]}


def answer(number, *, model=SONNET, text="Done.", at=None, **usage):
    """A line of Claude Code's transcript. By default it costs a dollar and a half."""
    usage = {"input_tokens": 0, "output_tokens": 100_000, **usage}
    message = {"id": f"msg_{number}", "model": model, "content": [{"type": "text", "text": text}], "usage": usage}
    return json.dumps({"type": "assistant", "timestamp": (at or timezone.now()).isoformat(), "message": message}) + "\n"


def sums_at_exit(output_tokens, *, model=SONNET):
    usage = {"inputTokens": 0, "outputTokens": output_tokens, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0}
    return json.dumps({"type": "cost-state", "startTime": 1, "modelUsage": {model: usage}}) + "\n"
