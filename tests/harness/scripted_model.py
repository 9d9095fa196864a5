"""A model on loopback that plays a script, in the wire formats of the real coding agents."""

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
        if "/v1/messages" in request.path:
            # Claude Code also asks for titles and the like, and offers no tools then.
            step = self._next_step(request.body) if request.body.get("tools") else "A side question."
            if isinstance(step, Response):
                return step
            events = _claude_events(step, len(self.requests))
            lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
            return Response("".join(lines), content_type="text/event-stream")
        if request.path.endswith("/chat/completions"):
            step = self._next_step(request.body) if request.body.get("tools") else "A side question."
            chunks = [*map(json.dumps, _chat_chunks(step, request.body, len(self.requests))), "[DONE]"]
            return Response("".join(f"data: {chunk}\n\n" for chunk in chunks), content_type="text/event-stream")
        # Codex asks for a title as well, in a terminal.
        step = "A side question." if request.body.get("tools") == [] else self._next_step(request.body)
        events = _gemini_events(step) if "GenerateContent" in request.path else _codex_events(step, len(self.requests))
        return Response("".join(f"data: {json.dumps(event)}\n\n" for event in events), content_type="text/event-stream")

    def _next_step(self, body):
        history = body.get("input") or body.get("messages") or body["contents"]
        if any(CHILD_TASK in json.dumps(item) for item in history if item.get("role") == "user"):
            self.child_prompts.append(json.dumps(body, ensure_ascii=False))
            return self.child_steps.pop(0) if self.child_steps else "There are none."
        self.prompts.append(json.dumps(body, ensure_ascii=False))
        step = self.steps.pop(0) if self.steps else "The script has run out."
        return step() if callable(step) else step


def _claude_events(step, number):
    if isinstance(step, Call):
        name = f"{step.group}__{step.name}" if step.group else step.name
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _chat_function(call, body):
    name, arguments = call.name, json.dumps(call.arguments)
    if call.group:
        offered = [tool["function"]["name"] for tool in body["tools"]]
        name = next((each for each in offered if each.endswith(call.name)), None)
    if name is None:  # oh-my-pi offers an MCP tool as a file to write to.
        path = f"xd://mcp__compass_{call.name.removeprefix('compass_')}"
        name, arguments = "write", json.dumps({"path": path, "content": arguments})
    return {"name": name, "arguments": arguments}


def _chat_chunks(step, body, number):
    if isinstance(step, Call):
        function = _chat_function(step, body)
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
    else:
        delta = {"content": step}
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if isinstance(step, Call) else "stop"}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        chunk | {"choices": [last], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}},
    ]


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
