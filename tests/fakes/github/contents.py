"""The files of a commit, as git's patches, trees and blobs."""

import difflib
import hashlib
from collections import defaultdict

from tests.fakes.github.checks import Commit


def patch(commit: Commit, path: str) -> str:
    """Its hunks against the base, as the list of files has them."""
    before, after = (files.get(path, "").split("\n")[:-1] for files in (commit.base_files, commit.files))
    return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])


def diff(commit: Commit) -> str:
    def one(path: str) -> str:
        was, remains = path in commit.base_files, path in commit.files
        mode = "" if was and remains else f"{'new' if remains else 'deleted'} file mode 100644\n"
        names = f"--- {f'a/{path}' if was else '/dev/null'}\n+++ {f'b/{path}' if remains else '/dev/null'}"
        return f"diff --git a/{path} b/{path}\n{mode}{names}\n{patch(commit, path)}\n"

    return "".join(map(one, commit.changed_paths))


def objects(commit: Commit) -> dict[str, str | list[dict]]:
    """Each blob's text and each tree's entries, by hash. The commit's own hash leads to its top folder."""
    found = {}

    def stored(value: str | list[dict]) -> str:
        sha = hashlib.sha1(repr(value).encode()).hexdigest()
        found[sha] = value
        return sha

    def tree(files: dict[str, str]) -> list[dict]:
        entries, folders = [], defaultdict(dict)
        for path, text in sorted(files.items()):
            name, _, rest = path.partition("/")
            if rest:
                folders[name][rest] = text
            else:
                entries.append({"path": name, "mode": "100644", "type": "blob", "sha": stored(text), "size": len(text)})
        inner = {name: stored(tree(each)) for name, each in folders.items()}
        return entries + [{"path": name, "mode": "040000", "type": "tree", "sha": sha} for name, sha in inner.items()]

    found[commit.sha] = tree(commit.files)
    return found
