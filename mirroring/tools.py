from functools import partial

from compass.accounts.tool_registry import Call, tool
from compass.core.threads import Deferred
from forge.selectors import has_a_forge
from mirroring import calls
from mirroring.models import State
from mirroring.schemas import NewMirror, ThreadMirror


@tool(read_only=False, offered=has_a_forge)
def forge_mirror_messages(call: Call, arguments: ThreadMirror) -> Deferred[str]:
    """Publish channel messages as one comment on an issue or PR. Mirroring them there again edits that comment."""
    begin = partial(calls.start_from_tool, call.agent, NewMirror(**dict(arguments)), call.id)

    async def finish() -> str:
        mirror, repeated = await calls.perform(call.agent, arguments.ref, begin)
        if mirror.state == State.REFUSED:
            raise calls.as_error(mirror)
        if mirror.state != State.DONE:
            return f"Mirror {mirror.id} is {mirror.state}. Compass keeps trying, so do not send it again."
        repeat = "This repeats an earlier call, so nothing new was done. " if repeated else ""
        return f"{repeat}Mirror {mirror.id} is done: {mirror.url}"

    return Deferred(finish)
