"""`connect` and `disconnect`: edits to a person's own settings that can be taken back to the byte."""


class Unreadable(Exception):
    """A settings file cannot be edited safely. The message says where and why."""

    @classmethod
    def at(cls, text: str, position: int, problem: str) -> "Unreadable":
        line = text.count("\n", 0, position) + 1
        return cls(f"line {line}: {problem}")
