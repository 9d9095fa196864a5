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


@dataclass
class Bill:
    """The tokens of one request. `input` leaves out those of the cache, and `output` includes `reasoning`."""

    input: int = 1
    output: int = 1
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # Only Anthropic's API has cache writes.
    reasoning: int = 0


class ScriptedModel(Loopback):
    """Each step is a Call, the text that ends a turn, or a function that acts and then returns one of those."""

    def __init__(self):
        super().__init__()
        self.play()
        self.child_steps = []
        self.child_prompts = []
        self.bill = Bill()  # What each request is said to have used.
        self.billed = []

    def play(self, *steps):
        self.steps = list(steps)
        self.prompts = []  # What the main agent sent for each step, as text.

    def answer(self, request):
        response = self._answer(request)
        self.billed.append(self.bill)
        return response

    def _answer(self, request):
        if "/v1/messages" in request.path:
            # Claude Code also asks for titles and the like, and offers no tools then.
            step = self._next_step(request.body) if request.body.get("tools") else "A side question."
            if isinstance(step, Response):
                return step
            events = _claude_events(step, len(self.requests), request.body["model"], self.bill)
            lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
            return Response("".join(lines), content_type="text/event-stream")
        if request.path.endswith("/chat/completions"):
            step = self._next_step(request.body) if request.body.get("tools") else "A side question."
            chunks = [*map(json.dumps, _chat_chunks(step, request.body, len(self.requests), self.bill)), "[DONE]"]
            return Response("".join(f"data: {chunk}\n\n" for chunk in chunks), content_type="text/event-stream")
        # Codex asks for a title as well, in a terminal.
        step = "A side question." if request.body.get("tools") == [] else self._next_step(request.body)
        if "GenerateContent" in request.path:
            events = _gemini_events(step, self.bill)
        else:
            events = _codex_events(step, len(self.requests), self.bill)
        return Response("".join(f"data: {json.dumps(event)}\n\n" for event in events), content_type="text/event-stream")

    def _next_step(self, body):
        history = body.get("input") or body.get("messages") or body["contents"]
        if any(CHILD_TASK in json.dumps(item) for item in history if item.get("role") == "user"):
            self.child_prompts.append(json.dumps(body, ensure_ascii=False))
            return self.child_steps.pop(0) if self.child_steps else "There are none."
        self.prompts.append(json.dumps(body, ensure_ascii=False))
        step = self.steps.pop(0) if self.steps else "The script has run out."
        return step() if callable(step) else step


def _claude_events(step, number, model, bill):
    if isinstance(step, Call):
        name = f"{step.group}__{step.name}" if step.group else step.name
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    usage = {
        "input_tokens": bill.input,
        "output_tokens": 1,
        "cache_read_input_tokens": bill.cache_read,
        "cache_creation_input_tokens": bill.cache_write + bill.cache_write_1h,
        "cache_creation": {
            "ephemeral_5m_input_tokens": bill.cache_write,
            "ephemeral_1h_input_tokens": bill.cache_write_1h,
        },
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": bill.output}},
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


def _chat_chunks(step, body, number, bill):
    if isinstance(step, Call):
        function = _chat_function(step, body)
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
    else:
        delta = {"content": step}
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    usage = {
        "prompt_tokens": bill.input + bill.cache_read,
        "prompt_tokens_details": {"cached_tokens": bill.cache_read},
        "completion_tokens": bill.output,
        "completion_tokens_details": {"reasoning_tokens": bill.reasoning},
        "total_tokens": bill.input + bill.cache_read + bill.output,
    }
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if isinstance(step, Call) else "stop"}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        chunk | {"choices": [last], "usage": usage},
    ]


def _codex_events(step, number, bill):
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": f"call_{number}", "name": step.name}
        item |= {"arguments": json.dumps(step.arguments)} | ({"namespace": step.group} if step.group else {})
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    response = {"id": f"response_{number}"}
    usage = {
        "input_tokens": bill.input + bill.cache_read,
        "input_tokens_details": {"cached_tokens": bill.cache_read},
        "output_tokens": bill.output,
        "output_tokens_details": {"reasoning_tokens": bill.reasoning},
        "total_tokens": bill.input + bill.cache_read + bill.output,
    }
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _gemini_events(step, bill):
    if isinstance(step, Call):
        part = {
            "functionCall": {"name": f"mcp_compass_{step.name}" if step.group else step.name, "args": step.arguments}
        }
    else:
        part = {"text": step}
    usage = {
        "promptTokenCount": bill.input + bill.cache_read,
        "cachedContentTokenCount": bill.cache_read,
        "candidatesTokenCount": bill.output - bill.reasoning,
        "thoughtsTokenCount": bill.reasoning,
        "totalTokenCount": bill.input + bill.cache_read + bill.output,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]
