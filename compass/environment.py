"""The `COMPASS_*` environment variables, read and checked once. Usable before Django is set up."""

import os
import re
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, NamedTuple, Self
from urllib.parse import urlsplit

import psycopg
from psycopg.conninfo import conninfo_to_dict
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from compass.launcher import LaunchError
from compass.launcher.daemon import Daemon
from compass.launcher.home import Home
from compass.launcher.postgres import Postgres
from compass.launcher.redis import Redis

PREFIX = "COMPASS_"

Words = Annotated[list[str], BeforeValidator(lambda text: re.findall(r"[^\s,;]+", text.lower()))]

HOST_AND_PORT = r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]+)?"
"""Libraries disagree on where a stranger host ends, and the one that is checked must be the one that is called."""

FOR_EVER = 36_500
"""In days."""


def _days(text: str) -> int:
    if re.fullmatch(r"for[ _-]?ever", text, re.IGNORECASE):
        return FOR_EVER
    if (typed := re.fullmatch(r"([0-9]{1,9}) *(d|days?)?", text, re.IGNORECASE)) and int(typed[1]):
        return min(int(typed[1]), FOR_EVER)
    raise ValueError("should be a whole number of days from 1 up, or forever")


Days = Annotated[int, BeforeValidator(_days)]


class Host(NamedTuple):
    name: str
    port: int | None
    """None stands for every port."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `name`, `name:port` or an address, whose scheme implies a port. Raises `ValueError`."""
        parts = urlsplit(text if "://" in text else f"//{text}")
        return cls(
            parts.hostname or "", {"http": 80, "https": 443}.get(parts.scheme) if parts.port is None else parts.port
        )

    def covers(self, other: "Host") -> bool:
        return self.name == other.name and self.port in (None, other.port)


class Environment(BaseModel):
    home: Path | None = None
    database_url: str | None = None
    redis_url: str | None = None
    secret_key: str | None = None
    public_url: str | None = None
    allowed_hosts: Words = []
    trusted_proxies: Words = ["127.0.0.1", "::1"]
    metrics_token: str | None = None
    log_requests: bool = False
    nudge_after_seconds: PositiveInt = 1200
    stale_after_seconds: PositiveInt = 1800
    history_days: Days = 400
    closed_days: Days = 400
    audit_days: Days = 90
    message_days: Days = FOR_EVER
    board_days: Days = FOR_EVER
    pooler_keeps_statements: bool = False
    rate_limit_per_minute: PositiveInt = 6000
    new_agents_per_hour: PositiveInt = 300
    oidc_issuer: str | None = None
    oidc_client_id: str | None = Field(None, validate_default=True)
    oidc_client_secret: str | None = Field(None, validate_default=True)
    oidc_tenant: Annotated[str, AfterValidator(str.lower)] = "default"
    oidc_allowed_domains: Words = []
    demo: bool = False
    """Set by `serve --demo` for its own processes."""
    notify_schemes: Words = []
    forge_hosts: Words = []
    push_hosts: Words = []
    forge_disable_scope_enforcement: bool = False

    @classmethod
    def read(cls) -> "Environment":
        given = {name: os.environ.get(PREFIX + name.upper(), "").strip() for name in cls.model_fields}
        try:
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            raise LaunchError(f"{PREFIX}{str(problem['loc'][0]).upper()} {reason}.") from None

    @property
    def folder(self) -> Home:
        return Home.at(self.home)

    def existing_secret_key(self) -> str | None:
        return self.secret_key or (self.folder.secret_key() if self.folder.secret_key_file.exists() else None)

    def private_servers(self) -> list[Daemon]:
        """The servers that Compass runs itself, because no URL names another."""
        wanted = {Postgres: self.database_url, Redis: self.redis_url}
        return [daemon(self.folder) for daemon, url in wanted.items() if url is None]

    @field_validator("database_url")
    @classmethod
    def _names_a_database(cls, url: str) -> str:
        try:
            if conninfo_to_dict(url).get("dbname"):
                return url
        except psycopg.ProgrammingError:
            pass  # Its message may quote the password.
        raise ValueError("should look like postgresql://user:password@host:5432/database")

    @field_validator("redis_url")
    @classmethod
    def _names_a_redis(cls, url: str) -> str:
        if urlsplit(url).scheme not in ("redis", "rediss", "unix"):
            raise ValueError("should look like redis://host:6379/0, rediss://host:6380/0 or unix:///path")
        return url

    @field_validator("trusted_proxies")
    @classmethod
    def _name_networks(cls, proxies: list[str]) -> list[str]:
        try:
            return proxies if proxies == ["*"] else [str(ip_network(proxy, strict=False)) for proxy in proxies]
        except ValueError:
            raise ValueError("should list addresses or networks, such as 10.0.0.5,172.16.0.0/12, or be *") from None

    @field_validator("forge_hosts", "push_hosts")
    @classmethod
    def _name_hosts(cls, hosts: list[str]) -> list[str]:
        with suppress(ValueError):
            if all(re.fullmatch(r"[\w.:-]+", Host.parse(host).name) for host in hosts):
                return hosts
        raise ValueError("should list hosts by their whole names, such as git.example.com,10.0.0.5:3000")

    @field_validator("oidc_issuer")
    @classmethod
    def _names_an_issuer(cls, url: str) -> str:
        """Identities are stored under it, so each way of writing one issuer gives the same text."""
        parts = urlsplit(url.rstrip("/").removesuffix("/.well-known/openid-configuration").rstrip("/"))
        schemes = ("http", "https") if parts.hostname in ("localhost", "127.0.0.1", "::1") else ("https",)
        if parts.scheme not in schemes or not parts.hostname or parts.query or parts.fragment or parts.username:
            raise ValueError("should look like https://accounts.example.com. Only this machine can do without https")
        return f"{parts.scheme}://{parts.netloc.lower()}{parts.path}"

    @field_validator("oidc_client_id", "oidc_client_secret")
    @classmethod
    def _goes_with_the_issuer(cls, value: str | None, info: ValidationInfo) -> str | None:
        if bool(value) != bool(info.data.get("oidc_issuer")):
            raise ValueError(f"{'does nothing without' if value else 'must be set along with'} {PREFIX}OIDC_ISSUER")
        return value

    @field_validator("oidc_allowed_domains")
    @classmethod
    def _name_domains(cls, typed: list[str]) -> list[str]:
        domains = [domain.removeprefix("@") for domain in typed]
        if not all(re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*", domain) for domain in domains):
            raise ValueError("should list whole domains in ASCII, such as example.com,eng.example.com, with no *")
        return domains

    @field_validator("public_url")
    @classmethod
    def _names_an_origin(cls, url: str) -> str:
        parts = urlsplit(url.lower())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
            raise ValueError("should look like https://compass.example.com, with no path")
        return f"{parts.scheme}://{parts.netloc}"
