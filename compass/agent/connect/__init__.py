"""`connect`, `disconnect` and `update`: edits to a person's own settings that can be taken back to the byte."""

from pathlib import Path


class Unreadable(Exception):
    """A settings file cannot be edited safely. The message says where and why."""

    @classmethod
    def at(cls, text: str, position: int, problem: str) -> "Unreadable":
        line = text.count("\n", 0, position) + 1
        looks_right = "\N{NO-BREAK SPACE}" in text.split("\n")[line - 1]
        return cls(f"line {line}: {problem}{'. The line holds a no-break space' if looks_right else ''}")


def short_path(path: Path) -> str:
    """A path for a message, with `~` for the home folder."""
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
