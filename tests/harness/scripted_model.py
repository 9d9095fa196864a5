"""A model on loopback that plays a script, in the wire formats of the Codex and Gemini CLIs."""

import json
from dataclasses import dataclass, field

from tests.agent.loopback import Loopback, Response

CHILD_TASK = "Count the files, as a subagent."


@dataclass
class Call:
    name: str
    arguments: dict = field(default_factory=dict)
    group: str | None = "mcp__compass"  # None for a tool of the harness's own.


class ScriptedModel(Loopback):
    """Each step is a Call, the text that ends a turn, or a function that acts and then returns one of those."""

    def __init__(self):
        super().__init__()
        self.play()
        self.child_steps = []
        self.child_prompts = []

    def play(self, *steps):
        self.steps = list(steps)
        self.prompts = []  # What the main agent sent for each step, as text.

    def answer(self, request):
        step = self._next_step(request.body)
        events = _gemini_events(step) if "GenerateContent" in request.path else _codex_events(step, len(self.requests))
        return Response("".join(f"data: {json.dumps(event)}\n\n" for event in events), content_type="text/event-stream")

    def _next_step(self, body):
        history = body.get("input") or body["contents"]
        if any(CHILD_TASK in json.dumps(item) for item in history if item.get("role") == "user"):
            self.child_prompts.append(json.dumps(body, ensure_ascii=False))
            return self.child_steps.pop(0) if self.child_steps else "There are none."
        self.prompts.append(json.dumps(body, ensure_ascii=False))
        step = self.steps.pop(0) if self.steps else "The script has run out."
        return step() if callable(step) else step


def _codex_events(step, number):
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": f"call_{number}", "name": step.name}
        item |= {"arguments": json.dumps(step.arguments)} | ({"namespace": step.group} if step.group else {})
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    response = {"id": f"response_{number}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _gemini_events(step):
    if isinstance(step, Call):
        part = {
            "functionCall": {"name": f"mcp_compass_{step.name}" if step.group else step.name, "args": step.arguments}
        }
    else:
        part = {"text": step}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]
