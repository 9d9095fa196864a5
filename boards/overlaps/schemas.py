"""What `compass-agent` sends with `--share files`, and the shape in which overlaps are returned."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from compass.agent.files import MOST_COMMITS, MOST_PATHS, MOST_REMOTES, PATH_LENGTH
from compass.core.paging import Page
from compass.core.schemas import Input, problem

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{8,64}$")]


def _relative(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")):
        raise ValueError("should be a file's path from the top of its repository, such as src/app.py")
    return path


class ReportedPath(Input):
    path: Annotated[str, StringConstraints(strip_whitespace=False, max_length=PATH_LENGTH), AfterValidator(_relative)]
    commits: list[Digest] = Field([], max_length=MOST_COMMITS)
    """A digest for each commit of the branch that changed it, the latest first. A stack has some in common."""
    uncommitted: bool = False
    """It has changes that are in no commit. Without `commits`, that is taken for granted."""


class GitRemote(Input):
    host: str = Field("", max_length=200, pattern=r"^[\w.:\[\]-]*$")
    repository: str = Field(max_length=200, pattern=r"^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$")
    """`owner/name`."""


class ChangedFiles(Input):
    remotes: list[GitRemote] = Field([], max_length=MOST_REMOTES)
    """The first that Compass follows names the repository, or else the first of all."""
    history: Digest | None = None
    """Names a repository that has no remote on a code host."""
    worktree: Digest
    """Agents that send the same one work in one folder, and do not overlap."""
    branch: str = Field("", max_length=255)
    head_sha: Digest | None = None
    files: list[ReportedPath] = Field(max_length=MOST_PATHS)

    @model_validator(mode="after")
    def _names_a_repository(self) -> Self:
        if not self.remotes and not self.history:
            raise problem("remotes", "cannot be empty unless `history` is given")
        return self


class FilesTaken(BaseModel):
    repo: str | None
    path_count: int
    """Without those that a merged pull request accounts for."""
    granted: bool
    """False if the agent lacks a grant on the repository, and so is told of no overlap there."""


class OverlapQuery(Input):
    agent: list[str] = Field([], max_length=500)
    """Only the overlaps that one of these agents is in."""
    limit: Annotated[int, Field(ge=1), AfterValidator(lambda limit: min(limit, 500))] = 100
    """Default 100, at most 500."""
    cursor: str = ""


class OverlappingTask(BaseModel):
    agent: str
    key: str
    title: str


class OverlapOut(BaseModel):
    agents: list[str]
    """Two handles, in alphabetical order."""
    ref: str | None
    """The primary ref that both have. Null where they have changed the same paths."""
    repo: str | None
    """Where they have changed the same paths. Null for a repository on no code host."""
    paths: list[str]
    """Up to 20 of them."""
    path_count: int
    since: datetime
    tasks: list[OverlappingTask]
    """Each agent's task with that ref, or for paths the task that has its focus, if any."""

    def other_than(self, handle: str) -> tuple[str, OverlappingTask | None]:
        """Returns the other agent's handle, and its task."""
        (other,) = set(self.agents) - {handle}
        return other, next((task for task in self.tasks if task.agent == other), None)


class OverlapPage(Page[OverlapOut]):
    pass
