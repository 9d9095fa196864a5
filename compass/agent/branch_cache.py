"""Keeps git's answer about a worktree's remote branches, because asking takes about as long as a whole hook."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

from compass.agent import AgentError, state
from compass.agent.worktree import Worktree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

MAX_AGE_SECONDS = 300  # For what no watched file shows, such as the environment or ssh's configuration.
RETRY_SECONDS = 15  # After git failed or was too slow.
GIT_SECONDS = 0.7  # Leaves the hook time to report its event without the branch.
_MAX_REF_FOLDERS = 100


def report_fields(folder: Path) -> dict[str, Any]:
    """What a hook says about its folder's branch. Git is asked again once a file that its answer rests on changes."""
    worktree = Worktree.around(folder)
    if worktree is None:
        return {}
    note = state.note("branch", str(worktree.root)[-60:])
    with suppress(OSError, ValueError, LookupError):
        kept = json.loads(note.read_bytes())
        is_recent = 0 <= time.time() - note.stat().st_mtime < kept["lifetime"]
        if is_recent and kept["root"] == str(worktree.root) and kept["times"] == _change_times(kept["times"]):
            return dict(kept["fields"])

    answer = _ask_git(worktree)
    with suppress(OSError):  # A container's home may be read-only.
        state.leave_note(note, json.dumps({"root": str(worktree.root), **answer}))
    return dict(answer["fields"])


def _ask_git(worktree: Worktree) -> dict[str, Any]:
    from compass.agent import remote_branches
    from compass.agent.git import Git, files_behind

    # The times are taken first, so that a change made while git answers is noticed by the next hook.
    times = _change_times(_watched_files(worktree))
    git = Git(worktree.root, seconds=GIT_SECONDS)
    try:
        settings = git.settings()
        times = {**_change_times(files_behind(settings)), **times}
        return {"fields": remote_branches.describe(git, settings), "times": times, "lifetime": MAX_AGE_SECONDS}
    except AgentError:
        return {"fields": {}, "times": times, "lifetime": RETRY_SECONDS}


def _watched_files(worktree: Worktree) -> list[str]:
    """What a checkout, commit, push, fetch or new setting touches. Writing a ref changes the time of its folder."""
    own = [worktree.git_dir / name for name in ("HEAD", "logs/HEAD", "config.worktree", "reftable")]
    shared = [worktree.shared_dir / name for name in ("config", "packed-refs", "reftable", "refs/remotes")]
    ref_folders = [folder for folder, _, _ in islice(os.walk(shared[-1]), _MAX_REF_FOLDERS)]
    return [*map(str, [*own, *shared, Path.home() / ".gitconfig"]), *ref_folders]


def _change_times(files: Iterable[str]) -> dict[str, int]:
    times = {}
    for file in files:
        try:
            times[file] = Path(file).stat().st_mtime_ns
        except OSError:
            times[file] = 0
    return times
