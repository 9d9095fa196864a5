"""Chooses a proxy from `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`.

`urllib.request` would do most of this, but importing it slows every hook, and it knows no networks in `NO_PROXY`.
"""

from __future__ import annotations

from urllib.parse import SplitResult, unquote, urlsplit

from compass.agent import AgentError, setting

ADDRESS_VARIABLES = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
VARIABLES = [*ADDRESS_VARIABLES, "no_proxy", "NO_PROXY"]
_LOOPBACK = ["localhost", "127.0.0.0/8", "::1", "0.0.0.0"]  # A proxy would take these for its own machine.


class Proxy:
    def __init__(self, variable: str, url: SplitResult) -> None:
        from base64 import b64encode

        self.variable = variable
        host = url.netloc.rpartition("@")[2].rstrip(":")
        self.address = host if url.port else f"{host}:80"
        login = f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode()
        self.headers = {"Proxy-Authorization": f"Basic {b64encode(login).decode()}"} if url.username else {}

    @classmethod
    def for_url(cls, url: str) -> Proxy | None:
        """None to connect directly, as also when the proxy is of a kind that Python cannot speak, such as SOCKS."""
        server = urlsplit(url)
        variable, value = _first_set(f"{server.scheme}_proxy", "all_proxy")
        if not value or _is_exempt(server):
            return None
        try:
            proxy = urlsplit(value if "://" in value else f"http://{value}")
            return cls(variable, proxy) if proxy.scheme == "http" else None
        except ValueError:  # Its message would repeat the value, which may hold a password.
            raise AgentError(f"{variable} should look like http://proxy.example.com:3128.") from None


def _first_set(*names: str) -> tuple[str, str]:
    """The variable and its value. Lower case wins, as it does for curl."""
    values = ((each, setting(each)) for name in names for each in (name, name.upper()))
    return next(((variable, value) for variable, value in values if value), ("", ""))


def _is_exempt(server: SplitResult) -> bool:
    host = server.hostname or ""
    with_port = f"{host}:{server.port or (443 if server.scheme == 'https' else 80)}"
    for entry in [*_LOOPBACK, *_first_set("no_proxy")[1].lower().replace(",", " ").split()]:
        domain = "." + entry.lstrip("*.")
        if entry == "*" or f".{host}".endswith(domain) or f".{with_port}".endswith(domain) or _is_within(host, entry):
            return True
    return False


def _is_within(host: str, network: str) -> bool:
    from ipaddress import ip_address, ip_network

    try:
        return ip_address(host) in ip_network(network.strip("[]"), strict=False)
    except ValueError:
        return False
