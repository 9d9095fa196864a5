"""The socket that `serve` opens and its web processes share."""

import errno
import ipaddress
import socket
import time

from compass.launcher import LaunchError

_PATIENCE_SECONDS = 4  # The web process of a killed `serve` holds the port for a moment longer.


def listen(host: str, port: int) -> socket.socket:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    while True:
        try:
            return socket.create_server((host, port), family=family, backlog=2048)
        except OverflowError:
            raise LaunchError(f"--port runs from 0 to 65535, not {port}.") from None
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise LaunchError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
            if time.monotonic() > deadline:
                raise LaunchError(f"Port {port} is in use. Stop what listens there, or choose with --port.") from None
            time.sleep(0.1)


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
