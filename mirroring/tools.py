from compass.accounts.doors.tools import Call, tool
from compass.core.threads import Later
from forge.models import Connection, Service
from mirroring import calls
from mirroring.models import State
from mirroring.schemas import NewMirror, ThreadMirror


def _has_a_forge() -> bool:
    return Connection.objects.exclude(service=Service.TRUNK).exists()


@tool(read_only=False, offered=_has_a_forge)
def forge_mirror_messages(call: Call, arguments: ThreadMirror) -> Later[str]:
    """Publish channel messages as one comment on an issue or PR. Mirroring them there again edits that comment."""
    started = calls.start_from_tool(call.agent, NewMirror(**dict(arguments)), call.id)

    async def finish() -> str:
        mirror = await calls.result(call.agent, started)
        if mirror.state == State.REFUSED:
            raise calls.as_error(mirror)
        if mirror.state != State.DONE:
            return f"Mirror {mirror.id} is {mirror.state}. Compass keeps trying, so do not send it again."
        repeat = "This repeats an earlier call, so nothing new was done. " if started.repeat else ""
        return f"{repeat}Mirror {mirror.id} is done: {mirror.url}"

    return Later(finish)
