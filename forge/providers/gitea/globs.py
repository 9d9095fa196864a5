"""The patterns of Gitea's branch protection: `*`, `**`, `?`, `[a-z]`, `[!a-z]`, `{one,other}` and a backslash."""

import re

_TOKEN = re.compile(r"\\.|\*+|\[[^\]]+\]|.", re.DOTALL)


def matches(pattern: str, name: str, *, separators: str = "") -> bool:
    """Only `**` matches one of the `separators`. A malformed pattern matches only itself."""
    one = f"[^{re.escape(separators)}]" if separators else "."
    parts, depth = [], 0
    for token in _TOKEN.findall(pattern):
        if token == "{":
            depth, part = depth + 1, "(?:"
        elif token == "}" and depth:
            depth, part = depth - 1, ")"
        elif token == "," and depth:
            part = "|"
        elif token.startswith("**"):
            part = ".*"
        elif token.startswith("[") and token != "[":
            members = "".join(each if each == "-" else re.escape(each) for each in token[1:-1].removeprefix("!"))
            part = f"[{'^' * token.startswith('[!')}{members}]"
        else:
            part = {"*": f"{one}*", "?": one}.get(token, re.escape(token[-1]))
        parts.append(part)
    try:
        return re.fullmatch("".join(parts), name, re.DOTALL) is not None
    except re.error:
        return name == pattern
