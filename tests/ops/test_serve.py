import json
import signal
import socket
from contextlib import ExitStack, suppress

import psutil

from compass.environment import Environment
from compass.launcher.postgres import Postgres
from tests.support import migrated
from tests.support.clients import Api, Http, Visitor, eventually


def running(processes):
    return [each for each in processes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]


def ignoring(*signals):
    stack = ExitStack()
    for each in signals:
        stack.callback(signal.signal, each, signal.signal(each, signal.SIG_IGN))
    return stack


def test_the_first_start_prints_a_link_and_ctrl_c_leaves_no_process(installation):
    server = installation()
    migrated.copy_into(server.home)  # test_install.py starts from an empty folder.
    with ignoring(signal.SIGINT, signal.SIGHUP):  # As `nohup compass serve &` in a script hands them down.
        server.start()
    server.process.send_signal(signal.SIGHUP)
    assert Http(url=server.url).request("GET", "/readyz").json() == {"ready": True, "redis": True}
    person = Visitor(url=server.url)
    person.request("GET", server.first_link, headers={"Sec-Fetch-Mode": "navigate"})
    assert "@admin" in person.get("/fleet").text
    assert (server.home / "secret_key").stat().st_mode & 0o777 == 0o600

    second = server.run("serve", "--port", "0")
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert "already serving" in second.stderr

    processes = psutil.Process(server.process.pid).children(recursive=True)
    assert {"postgres", "web", "forge", "notifications", "beat"} <= {
        word for each in processes for word in [each.name(), *" ".join(each.cmdline()).split()]
    }
    server.stop()
    assert (server.process.returncode, running(processes)) == (0, [])
    assert "Traceback" not in server.output


def test_kill_9_of_serve_alone_or_of_everything_is_followed_by_a_clean_start(installation):
    server = installation()
    migrated.copy_into(server.home)
    server.start()
    token = json.loads(server.run("create_agent", "mira", "--owner", "admin", "--json").stdout)["token"]
    processes = []
    for victims in ("everything", "serve alone"):
        Api(token, server.url).patch("boards/me", {"tasks": [{"key": "a", "title": victims}]})
        processes += psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()
        server.process.wait()
        for process in running(processes) if victims == "everything" else ():
            with suppress(psutil.NoSuchProcess):
                process.kill()

        server.start()
        assert Api(token, server.url).get("boards/me")["tasks"][0]["title"] == victims
        assert "/sign-in/" not in server.output
    server.stop()
    eventually(lambda: not running(processes))


def test_it_uses_servers_given_by_url_but_never_a_superuser(installation, on_the_tests_servers, agent):
    postgres = Postgres(Environment.read().folder)
    server = installation("--only", "web", **on_the_tests_servers)
    assert Api(agent.token, server.start().url).get("me")["handle"] == "mira"
    assert not (server.home / "postgres").exists()
    assert "superuser" in server.run("serve", "--port", "0", COMPASS_DATABASE_URL=postgres.conninfo("postgres")).stderr


def test_a_busy_port_is_one_line(installation):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        result = installation().run("serve", "--port", str(port))
    assert result.stderr == f"compass: Port {port} is in use. Stop what listens there, or choose with --port.\n"
