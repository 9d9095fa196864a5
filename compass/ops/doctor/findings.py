from enum import StrEnum
from typing import NamedTuple

from compass.core.fence import one_line


class Verdict(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


class Finding(NamedTuple):
    verdict: Verdict
    subject: str
    detail: str
    mend: str = ""

    def __str__(self) -> str:
        line = f"{self.verdict:<6}{self.subject}: {one_line(self.detail)}"
        return f"{line}\n{'':<6}-> {self.mend}" if self.mend else line


def ok(subject: str, detail: str) -> Finding:
    return Finding(Verdict.OK, subject, detail)


def warn(subject: str, detail: str, mend: str) -> Finding:
    return Finding(Verdict.WARN, subject, detail, mend)


def fail(subject: str, detail: str, mend: str) -> Finding:
    return Finding(Verdict.FAIL, subject, detail, mend)
