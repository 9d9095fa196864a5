"""The data folder, and where each thing in it lives."""

import fcntl
import hashlib
import os
import re
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from compass.launcher import LaunchError

# A socket's whole path has room for about 100 bytes, and it goes unquoted into URLs and server options.
_FIT_FOR_SOCKETS = re.compile(r"[\w./-]{1,70}", re.ASCII)


def is_root() -> bool:
    return os.geteuid() == 0


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def at(cls, chosen: Path | None) -> "Home":
        default = Path("/var/lib/compass") if is_root() else platformdirs.user_data_path("compass")
        return cls((chosen or default).expanduser().resolve())

    @property
    def sockets(self) -> Path:
        if _FIT_FOR_SOCKETS.fullmatch(str(self.path)):
            return self.path / "run"
        # Not $TMPDIR: every command must arrive at the same place, whatever its environment.
        return Path("/tmp") / f"compass-{hashlib.sha256(bytes(self.path)).hexdigest()[:16]}"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def secret_key_file(self) -> Path:
        return self.path / "secret_key"

    def create(self) -> None:
        """Makes what is missing, private to this user. The mode of an existing data folder is left alone."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.logs.mkdir(mode=0o700, exist_ok=True)
            self.sockets.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise LaunchError(f"Cannot use {self.path} for data: {error.strerror}. Set COMPASS_HOME.") from error
        found = self.sockets.lstat()
        if found.st_uid != os.geteuid() or found.st_mode != stat.S_IFDIR | 0o700 | (found.st_mode & stat.S_ISGID):
            raise LaunchError(f"{self.sockets} must be a folder of this user with mode 0700, as it holds the sockets.")

    def secret_key(self) -> str:
        """Made on first use. Linking a finished file into place gives racing processes the same key."""
        file = self.secret_key_file
        if not file.exists():
            self.create()
            with tempfile.NamedTemporaryFile("w", dir=self.path) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(48))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, file)
        return file.read_text().strip()

    def replace_secret_key(self, key: str) -> None:
        self.create()
        with tempfile.NamedTemporaryFile("w", dir=self.path, delete=False) as draft:
            draft.write(key)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(self.secret_key_file)

    def last_address(self) -> str | None:
        """Where `serve` last listened, so that other commands can print working links."""
        file = self.path / "address"
        return file.read_text().strip() if file.exists() else None

    def remember_address(self, url: str) -> None:
        (self.path / "address").write_text(url)

    @contextmanager
    def lock(self, name: str, operation: int = fcntl.LOCK_EX) -> Iterator[None]:
        """A lock that the kernel releases however its holder ends. With LOCK_NB it raises BlockingIOError."""
        with (self.path / f"{name}.lock").open("a") as file:
            os.register_at_fork(after_in_child=file.close)  # Or a fork would hold it on.
            fcntl.flock(file, operation)
            yield
