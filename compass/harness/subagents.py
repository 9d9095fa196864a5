"""Keeps track of one conversation's subagents, from reports that may be late, repeated or missing."""

from dataclasses import dataclass, replace

from compass.harness.events import Ended, Launch, Started, StillRunning, SubagentChange, SubagentStatus

REMEMBERED = 50  # Of launches, and of settled subagents.
MOST_RUNNING = 200  # Each hook reads them all. Further ones are not followed.


@dataclass(frozen=True)
class Subagent:
    id: str
    agent: str
    description: str
    task: str | None  # The key of the task that had the focus when it started.
    status: SubagentStatus = "running"


@dataclass(frozen=True)
class Ledger:
    launches: tuple[Launch, ...] = ()  # Not yet paired with a start.
    subagents: tuple[Subagent, ...] = ()

    @property
    def running(self) -> list[Subagent]:
        return [subagent for subagent in self.subagents if subagent.status == "running"]

    def changed_since(self, earlier: "Ledger") -> list[Subagent]:
        return [subagent for subagent in self.subagents if subagent not in earlier.subagents]

    def record(self, change: SubagentChange, *, focus: str | None) -> "Ledger":
        match change:
            case Launch():
                return self._launch(change)
            case Started():
                return self._start(change, focus)
            case Ended():
                return self._end(change)
            case StillRunning():
                gone = [replace(found, status="aborted") for found in self.running if found.id not in change.ids]
                return replace(self._put(*gone), launches=())

    def _launch(self, launch: Launch) -> "Ledger":
        others = replace(self, launches=tuple(each for each in self.launches if each.call_id != launch.call_id))
        if known := self._find(launch.id):
            # The id settles what pairing by order could only guess.
            return others._put(replace(known, description=launch.description or known.description))
        return replace(others, launches=(*others.launches, launch)[-REMEMBERED:])

    def _start(self, change: Started, focus: str | None) -> "Ledger":
        if known := self._find(change.id):
            return self._put(replace(known, status="running"))  # It was given more work.
        if len(self.running) >= MOST_RUNNING:
            return self
        by_id = [launch for launch in self.launches if launch.id == change.id]
        by_order = [launch for launch in self.launches if not launch.id and launch.agent in ("", change.agent)]
        launch = next(iter(by_id + by_order), None)
        description = change.description or (launch.description if launch else "")
        unpaired = replace(self, launches=tuple(each for each in self.launches if each is not launch))
        return unpaired._put(Subagent(change.id, change.agent, description, focus))

    def _end(self, change: Ended) -> "Ledger":
        found = self._find(change.id) if change.id else next((s for s in self.running if s.agent == change.agent), None)
        # `aborted` can be our own guess, which the harness's word replaces. Closing a finished one changes nothing.
        if found is None or found.status in ("completed", "failed"):
            return self
        return self._put(replace(found, status=change.status))

    def _find(self, subagent_id: str) -> Subagent | None:
        return next((subagent for subagent in self.subagents if subagent.id == subagent_id), None)

    def _put(self, *changed: Subagent) -> "Ledger":
        by_id = {subagent.id: subagent for subagent in (*self.subagents, *changed)}
        forgotten = [key for key, subagent in by_id.items() if subagent.status != "running"][:-REMEMBERED]
        return replace(self, subagents=tuple(subagent for key, subagent in by_id.items() if key not in forgotten))
