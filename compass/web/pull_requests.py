"""What the page of a pull request shows from stored rows, and which files of its diff it folds."""

import hashlib
from dataclasses import dataclass, replace

from django.utils.safestring import SafeString

from boards.models import IndexedTask
from compass.accounts.models import Account
from compass.accounts.selectors import visible_agents
from compass.core import diffs
from compass.core.diffs import FileDiff, Hunk
from compass.web.diff_rows import highlighted_rows, plain_rows
from forge.checks import FAILING, PASSING
from forge.models import PullRequest
from forge.models.rows import CHECKS
from forge.observations import Check

LARGE_FILE = 1500
"""Changed lines. A file with more starts folded."""
LONGEST_LINE = 2000
COLOURED_AT_ONCE = 1000
"""Lines. Colouring more takes longer than all the rest, so a longer diff opens plain and its colours follow."""
LOGS_OPEN = 2


@dataclass(frozen=True)
class Budget:
    """How much of a diff one response holds."""

    changed_lines: int
    characters: int


WHOLE_PAGE = Budget(5000, 1_000_000)
ONE_FILE = Budget(20_000, 4_000_000)


@dataclass(frozen=True)
class ShownFile:
    file: FileDiff
    rows: SafeString | None
    """None if the page fetches them when the file is unfolded."""

    @property
    def anchor(self) -> str:
        return file_anchor(self.file.path)

    @property
    def why_folded(self) -> str:
        if self.file.generated:
            return "generated"
        if self.file.additions + self.file.deletions > LARGE_FILE:
            return "large"
        return "folded" if self.rows is None else ""


def file_anchor(path: str) -> str:
    return f"file-{digest(path)}"


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def shown_files(files: list[FileDiff], budget: Budget, *, coloured: bool = True) -> list[ShownFile]:
    """Renders the files that fit, in their order. Call it outside a transaction."""
    lines, characters, fitting = budget.changed_lines, budget.characters, {}
    for index, whole in enumerate(files):
        if diffs.TOO_LARGE in whole.note or (whole.generated and budget is WHOLE_PAGE):
            continue
        file = _without_carriage_returns(whole)
        changed, size = file.additions + file.deletions, _size(file)
        if changed <= lines and size <= characters:
            lines, characters, fitting[index] = lines - changed, characters - size, file
    if coloured:
        rows = dict(zip(fitting, highlighted_rows(list(fitting.values()), longest_line=LONGEST_LINE), strict=True))
    else:
        rows = {index: plain_rows(file, longest_line=LONGEST_LINE) for index, file in fitting.items()}
    return [ShownFile(fitting.get(index, file), rows.get(index)) for index, file in enumerate(files)]


def checks(row: PullRequest) -> list[tuple[Check, str, bool]]:
    """Returns each check with the state that styles it and whether its log starts open: failures first."""
    looks = {"failed": list[Check](), "checks_pending": [], "completed": []}
    for check in CHECKS.validate_python(row.checks):
        look = "failed" if check.result in FAILING else "completed" if check.result in PASSING else "checks_pending"
        looks[look].append(check)
    ordered = [(check, look) for look, found in looks.items() for check in found]
    return [(check, look, index < LOGS_OPEN) for index, (check, look) in enumerate(ordered)]


def stack(row: PullRequest) -> list[PullRequest]:
    """Returns the pull requests that it is based on, itself, and those that are based on it: the top first."""
    if not row.stack_position:
        return []
    stacked = PullRequest.objects.filter(repository=row.repository_id, stack_position__isnull=False)
    others = list(stacked.order_by("stack_position", "number"))
    found = [row]
    for each in reversed(others):
        if each.stack_position == (found[0].stack_position or 0) - 1 and each.head_branch == found[0].base_branch:
            found.insert(0, each)
    above = {(row.head_branch, row.stack_position + 1)}
    for each in others:
        if (each.base_branch, each.stack_position) in above:
            found.append(each)
            above.add((each.head_branch, (each.stack_position or 0) + 1))
    return found[::-1]


def tasks(viewer: Account, row: PullRequest) -> list[IndexedTask]:
    """Returns the tasks that name it, with their notes, on the boards that the viewer sees."""
    named = IndexedTask.objects.filter(refs__overlap=list(row.names.values_list("ref", flat=True)))
    seen = named.filter(agent__in=visible_agents(viewer), agent__retired_at=None).select_related("agent")
    return list(seen.only("key", "title", "note", "state", "agent__handle").order_by("agent__handle", "key")[:5])


def _size(file: FileDiff) -> int:
    """A hidden character takes forty in HTML."""
    texts = (line.text[:LONGEST_LINE].replace("\t", " ") for hunk in file.hunks for line in hunk.lines)
    return sum(20 + len(text) * (1 if text.isprintable() else 40) for text in texts)


def _without_carriage_returns(file: FileDiff) -> FileDiff:
    """Marking the end of every line in a file from Windows would bury a mark that matters."""
    lines = [line for hunk in file.hunks for line in hunk.lines if line.kind != "note"]
    if not lines or not all(line.text.endswith("\r") for line in lines):
        return file
    hunks = [
        Hunk(hunk.heading, tuple(line._replace(text=line.text.removesuffix("\r")) for line in hunk.lines))
        for hunk in file.hunks
    ]
    return replace(file, hunks=tuple(hunks), note=f"{file.note} Its lines end in CR LF.".strip())
