"""The blob storage to which GitHub sends those who ask for a job's log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tests.fakes.github.checks import CheckRun
from tests.fakes.server import FakeServer
from tests.fakes.wire import Reply, Request, text_reply

SIGNATURE = "c2lnbmVk"
FILLER = b"2026-01-01T00:00:00.0000000Z Nothing to see here, nothing at all\n" * 16_384


@dataclass
class Blob:
    filler: int
    ending: bytes

    def __len__(self) -> int:
        return self.filler + len(self.ending)

    def read(self, start: int, stop: int) -> Iterator[bytes]:
        while start < min(stop, self.filler):
            piece = FILLER[start % len(FILLER) :][: min(stop, self.filler) - start]
            start += len(piece)
            yield piece
        if stop > self.filler:
            yield self.ending[start - self.filler : stop - self.filler]


class FakeLogStorage(FakeServer):
    """It ignores a suffix range, as the real one does, and with `ranges` off every range."""

    def __init__(self) -> None:
        super().__init__()
        self.ranges = True
        self.expired: set[CheckRun] = set()
        self._blobs: dict[str, Blob] = {}

    def write(self, run: CheckRun, ending: bytes, *, filler: int = 0) -> None:
        """`filler` bytes of dull lines come first, and take no memory."""
        self._blobs[f"/{run.id}.txt"] = Blob(filler, ending)

    def link(self, run: CheckRun) -> str:
        return f"{self.url}/{run.id}.txt?sig={SIGNATURE}"

    def handle(self, request: Request) -> Reply:
        if request.query.get("sig") != SIGNATURE:
            return _error("AuthenticationFailed", 403)
        if (blob := self._blobs.get(request.path)) is None:
            return _error("BlobNotFound", 404)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
        if not (wanted and self.ranges):
            return Reply(200, headers={"Content-Length": str(len(blob))}, stream=blob.read(0, len(blob)))
        start, stop = int(wanted[1]), min(int(wanted[2]) + 1, len(blob))
        if start >= len(blob):
            return _error("InvalidRange", 416)
        headers = {"Content-Length": str(stop - start), "Content-Range": f"bytes {start}-{stop - 1}/{len(blob)}"}
        return Reply(206, headers=headers, stream=blob.read(start, stop))


def _error(code: str, status: int) -> Reply:
    return text_reply(f"<Error><Code>{code}</Code></Error>", status, "application/xml")
