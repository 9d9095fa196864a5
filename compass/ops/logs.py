"""The form of a log line: it names the request that caused it, and holds no credential."""

import logging
import re
from contextvars import ContextVar

current_request: ContextVar[tuple[str, str, str] | None] = ContextVar("request", default=None)
"""Its id, method and path."""

_LONGEST_PATH = 200
_SECRETS = re.compile(
    r"""(?<=cmp_)\d+_\w+ | (?<=/sign-in/)[^\s\]]+             # Compass's own keys
      | \b(?:gh[opsur]|github_pat|lin_api|lin_oauth)_\w+      # GitHub's and Linear's
      | (?<=/app-manifests/)\w+                               # The code for a new GitHub App's key
      | (?<=Bearer\ )[\w.~+/=-]{16,}
      | (?<=://)[^\s/@]*:[^\s/@]+(?=@) | (?<=password=)\S+    # In an address
    """,
    re.VERBOSE,
)


class Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s%(origin)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        record.origin = ""
        if request := current_request.get():
            request_id, method, path = request
            record.origin = f" [{request_id} {method} {ascii(path[:_LONGEST_PATH])[1:-1]}]"
        return _SECRETS.sub("***", super().format(record))
