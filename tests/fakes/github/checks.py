"""Commits, and the check runs and statuses reported on them."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from tests.fakes.clock import this_second
from tests.fakes.github import webhooks
from tests.fakes.github.ids import large_id, new_sha, node_id
from tests.fakes.server import change

if TYPE_CHECKING:
    from tests.fakes.github.repository import Repository
    from tests.fakes.github.server import FakeGitHub

ACTIONS = "github-actions"
UNFINISHED = ("queued", "in_progress", "waiting", "requested", "pending")
PASSING = ("success", "neutral", "skipped")
FAILING = ("failure", "cancelled", "timed_out", "action_required", "startup_failure", "error")


@dataclass(eq=False)
class CheckRun:
    """`result` is the run's status until it completes, and then its conclusion."""

    fake: FakeGitHub = field(repr=False)
    commit: Commit = field(repr=False)
    name: str
    app: str
    workflow: str | None
    event: str | None
    workflow_file: str | None = None
    result: str = "queued"
    id: int = field(default_factory=large_id)
    suite_id: int = field(default_factory=large_id)
    started_at: datetime | None = None
    completed_at: datetime | None = None

    @property
    def node_id(self) -> str:
        return node_id("CR", self.id)

    @property
    def identity(self) -> tuple[str, str | None, str | None, str]:
        return self.app, self.workflow_file, self.event, self.name

    @property
    def status(self) -> str:
        return self.result if self.result in UNFINISHED else "completed"

    @property
    def conclusion(self) -> str | None:
        return None if self.result in UNFINISHED else self.result

    @property
    def details_url(self) -> str:
        if self.app == ACTIONS:
            return f"{self.commit.repo.url}/actions/runs/{self.suite_id}/job/{self.id}"
        return f"https://{self.app}.example/builds/{self.id}"

    @change
    def report(self, result: str) -> None:
        self.result = result
        if result == "in_progress" or self.conclusion:
            self.started_at = self.started_at or this_second()
        if self.conclusion:
            self.completed_at = this_second()
            webhooks.check_run(self, "completed")
            suite = [run for run in self.commit.runs if run.suite_id == self.suite_id]
            if all(run.conclusion for run in suite):
                webhooks.check_suite(self, "failure" if any(run.result in FAILING for run in suite) else "success")


@dataclass(eq=False)
class Status:
    commit: Commit = field(repr=False)
    name: str
    result: str
    id: int = field(default_factory=large_id)
    created_at: datetime = field(default_factory=this_second)

    @property
    def target_url(self) -> str:
        return f"https://ci.example/builds/{self.id}"


@dataclass(eq=False)
class Commit:
    fake: FakeGitHub = field(repr=False)
    repo: Repository = field(repr=False)
    sha: str = field(default_factory=new_sha)
    committed_at: datetime = field(default_factory=this_second)
    runs: list[CheckRun] = field(default_factory=list)
    statuses: dict[str, Status] = field(default_factory=dict)
    message: str = "A commit"
    files: dict[str, str] = field(default_factory=dict, repr=False)
    base_files: dict[str, str] = field(default_factory=dict, repr=False)
    """Those of the commit at which its branch left the base."""

    @change
    def check(
        self,
        name: str,
        result: str = "success",
        *,
        app: str = ACTIONS,
        workflow: str = "CI",
        event: str = "pull_request",
        file: str | None = None,
    ) -> CheckRun:
        """Advances this check's unfinished run, or else adds a run and leaves the earlier ones in place.

        Two workflows can have one name, and `file` then tells them apart.
        """
        fresh = CheckRun(
            self.fake, self, name, app, *((workflow, event, file or workflow) if app == ACTIONS else (None, None))
        )
        run = next((run for run in self.runs if run.identity == fresh.identity and not run.conclusion), fresh)
        if run is fresh:
            run.suite_id = self._open_suite(run) or run.suite_id
            self.runs.append(run)
            webhooks.check_run(run, "created")
        run.report(result)
        return run

    @change
    def status(self, context: str, state: str = "success") -> Status:
        """Unlike a check run, a status replaces the last one of its name."""
        self.statuses[context] = Status(self, context, state)
        webhooks.status(self.statuses[context])
        return self.statuses[context]

    @property
    def changed_paths(self) -> list[str]:
        return sorted(
            path for path in self.files | self.base_files if self.files.get(path) != self.base_files.get(path)
        )

    @property
    def contexts(self) -> list[CheckRun | Status]:
        return [*self.runs, *self.statuses.values()]

    @property
    def newest_contexts(self) -> list[CheckRun | Status]:
        return [*{run.identity: run for run in self.runs}.values(), *self.statuses.values()]

    @property
    def rollup(self) -> str:
        """Superseded runs count, so this can say failure when every check's newest run passed."""
        if any(context.result in FAILING for context in self.contexts):
            return "failure"
        return "success" if all(context.result in PASSING for context in self.contexts) else "pending"

    def _open_suite(self, new: CheckRun) -> int | None:
        """The workflow's latest suite, unless it has this check already: a repeat comes from another run."""
        related = [run for run in self.runs if run.identity[:3] == new.identity[:3]]
        latest = [run for run in related if run.suite_id == related[-1].suite_id]
        return latest[0].suite_id if latest and all(run.name != new.name for run in latest) else None
