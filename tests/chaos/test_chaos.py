"""Faults under load. CI plays each quick kind once; `make chaos` plays many, and waits out every lease for real."""

import json
import os
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.chaos.actors import Asker, Caller, Watcher, Writer
from tests.chaos.cluster import Cluster
from tests.fakes.github import FakeGitHub
from tests.fakes.github.rest.comment_routes import comments
from tests.support.clients import Api, Http, Socket, Tools, eventually

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("CHAOS_SEED", "1"))
FAULTS = int(os.environ.get("CHAOS_FAULTS", len(Cluster.FAULTS)))
SHORT = "CHAOS_FAULTS" not in os.environ
LEAST_WORK = 4

SKIP_THE_WAIT = """
    UPDATE mirroring_mirror SET leased_until = leased_until - interval '3 minutes',
        unsure_since = unsure_since - interval '3 minutes', due_at = due_at - interval '3 minutes'
    WHERE state <> 'done'
"""


@pytest.fixture(scope="module")
def world():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="compass-")))
        github, cluster = stack.enter_context(FakeGitHub()), Cluster(folder)
        stack.callback(cluster.stop)
        cluster.start()
        repo, run = github.add_repo("acme/api"), cluster.machines[0].run
        (key := folder / "app.pem").write_text(github.app.private_key)
        app = {"COMPASS_GITHUB_APP_ID": str(github.app.id), "COMPASS_GITHUB_PRIVATE_KEY_FILE": str(key)}
        owner = json.loads(run("create_user", "ada", "--admin", "--json").stdout)["token"]
        run("seed_forges", "--github-repos", "acme/api", "--grant", "ada", COMPASS_GITHUB_API_URL=github.url, **app)
        ada = Api(owner, cluster.urls[0])
        ada.put("mirror-settings", {"repo": "acme/api", "mode": "auto"})
        yield SimpleNamespace(
            cluster=cluster, repo=repo, owner=owner, agent=lambda name: ada.post("agents", {"handle": name})["token"]
        )


@contextmanager
def busy(actors):
    stop = threading.Event()

    def keep_stepping(actor):
        while not stop.wait(0.3):
            actor.step()

    with ThreadPoolExecutor(len(actors)) as pool:
        running = [pool.submit(keep_stepping, actor) for actor in actors]
        try:
            yield
        finally:
            stop.set()
    for each in running:
        each.result()


@contextmanager
def watching(watchers):
    with ThreadPoolExecutor(len(watchers)) as pool:
        running = [pool.submit(watcher.run) for watcher in watchers]
        try:
            yield
        finally:
            for watcher in watchers:
                watcher.stop.set()
    for each in running:
        each.result()


def play_faults(cluster, work_done):
    """On a slow machine, which gets little done between faults, it plays on with longer pauses."""
    chance, schedule = random.Random(SEED), []
    kinds = Cluster.FAULTS if SHORT else Cluster.FAULTS + Cluster.SLOW_FAULTS
    while len(schedule) < FAULTS:
        schedule += chance.sample(kinds, len(kinds))
    for fault in schedule[:FAULTS]:
        time.sleep(chance.uniform(0.3, 1.2) if SHORT else chance.uniform(0.5, 5))
        fault(cluster, chance)
    for fault in schedule:
        if work_done() >= LEAST_WORK:
            break
        time.sleep(10)
        fault(cluster, chance)


def test_nothing_acknowledged_is_lost_or_doubled_and_everything_recovers(world):
    cluster = world.cluster

    def caller(token):
        return Caller(token, cluster.urls, SEED)

    writers = [Writer(caller(world.agent(name)), name) for name in ("w1", "w2")]
    askers = [Asker(caller(world.agent(name)), caller(world.owner), world.repo) for name in ("a1", "a2")]
    watchers = [Watcher(caller(world.owner), url) for url in cluster.urls]
    with watching(watchers):
        with busy([*writers, *askers]):
            play_faults(cluster, lambda: sum(len(asker.issues) for asker in askers))
        for url in cluster.urls:
            eventually(lambda url=url: cluster.is_ready(url), 60)
        for writer in writers:
            writer.step()
        latest = {writer.handle: writer.version for writer in writers}
        eventually(lambda: all(watcher.versions.items() >= latest.items() for watcher in watchers), 30)

    posted = sorted(message for writer in writers for message in writer.messages)
    assert cluster.sql("SELECT array_agg(id ORDER BY id) FROM comms_message WHERE text LIKE 'Step %'") == [(posted,)]
    issues = {ask: issue for asker in askers for ask, issue in asker.issues.items()}
    assert cluster.sql("SELECT count(ask), count(answer) FROM comms_message") == [(len(issues), len(issues))]
    assert [ask for asker in askers for ask in asker.issues if f"Answer{ask}x" not in asker.told] == []

    def all_mirrored():
        time.sleep(0.5)
        if SHORT and not cluster.sql("SELECT FROM mirroring_mirror WHERE leased_until > now() + interval '115 s'"):
            cluster.sql(SKIP_THE_WAIT)
        return cluster.sql("SELECT count(*) FROM mirroring_mirror WHERE state = 'done'") == [(len(issues),)]

    eventually(all_mirrored, 90 if SHORT else 420)
    for ask, issue in issues.items():
        assert [f"Answer{ask}x" in comment.body for comment in comments(issue)] == [True]
    doctor = cluster.machines[1].run("doctor")
    assert doctor.returncode == 0, doctor.stdout
    assert min(len(posted), len(issues)) >= LEAST_WORK
    print(f"\nSeed {SEED}, {FAULTS} faults: {len(posted)} writes, {len(issues)} asks")
    assert "Unexpected failure" not in cluster.output, cluster.output


def test_without_redis_boards_work_and_sockets_catch_up_afterwards(world):
    cluster, url = world.cluster, world.cluster.urls[0]
    agent, socket = world.agent("r"), Socket(url, additional_headers={"Authorization": f"Bearer {world.owner}"})
    cluster.redis.stop()
    try:
        Api(agent, url).patch("boards/me", {"tasks": [{"key": "a", "title": "Unheard"}]})
        Tools(agent, url).call("compass_update_board", focus="a")
        assert Api(world.owner, url).get("boards/r")["focus"] == "a"
        assert Http(url=url).request("GET", "/readyz").json() == {"ready": True, "redis": False}
    finally:
        cluster.redis.start()
    socket.until("resync")
    Api(agent, url).patch("boards/me", {"focus": ""})
    assert socket.until("board_changed", agent="r")[-1]["version"] == 3
    socket.connection.close()


def test_a_silent_redis_holds_up_only_the_first_call_and_other_processes_hear_of_the_gap(world):
    cluster, (writing, watching) = world.cluster, world.cluster.urls
    agent = Api(world.agent("s"), writing)
    socket = Socket(watching, additional_headers={"Authorization": f"Bearer {world.owner}"})
    earlier = len(cluster.machines[0].output)
    with cluster.redis_frozen():
        for number in range(5):
            agent.patch("boards/me", {"tasks": [{"key": "a", "title": f"Unheard {number}"}]})
        agent.post("asks", {"questions": [{"text": "Which?"}], "ref": world.repo.open_issue().ref})
    assert "Redis is silent" in cluster.machines[0].output[earlier:]
    assert "board_changed" not in [event["type"] for event in socket.until("resync")]
    socket.connection.close()


def test_without_postgres_every_door_is_unavailable_until_it_is_back(world):
    cluster, url = world.cluster, world.cluster.urls[0]
    agent = world.agent("p")
    cluster.postgres.stop()
    try:
        assert Api(agent, url).refused("GET", "boards/me")["code"] == "unavailable"
        assert Tools(agent, url).rpc("tools/list").json()["code"] == "unavailable"
        assert Http(url=url).request("POST", "/webhooks/github/default").json()["code"] == "unavailable"
        assert Http(url=url).request("GET", "/", headers={"Cookie": f"compass_session={'s' * 32}"}).status_code == 503
        assert [Http(url=url).request("GET", path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        assert "couldn't get a connection after" not in cluster.machines[0].output  # No caller waited the pool out.
    finally:
        cluster.postgres.start()
    eventually(lambda: Api(agent, url).send("GET", "boards/me").is_success)
