"""Faults under load. CI plays each quick kind once; `make chaos` plays many, and waits out every lease for real."""

import json
import os
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from tests.chaos import history
from tests.chaos.actors import Asker, Watcher, Writer
from tests.chaos.approvals import Approver
from tests.chaos.caller import Caller, Traffic, together
from tests.chaos.cluster import Cluster
from tests.chaos.hand_overs import Team
from tests.chaos.merges import Merger
from tests.chaos.queues import GitHubEnqueuer, TrunkEnqueuer
from tests.fakes.github import FakeGitHub
from tests.fakes.trunk import FakeTrunk
from tests.support.clients import Api, Http, Socket, Tools, eventually

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("CHAOS_SEED", "1"))
FAULTS = int(os.environ.get("CHAOS_FAULTS", len(Cluster.FAULTS)))
SHORT = "CHAOS_FAULTS" not in os.environ
PAUSE_SECONDS = 0.3 if SHORT else float(os.environ.get("CHAOS_PAUSE", "2"))
LEAST_ASKS = 2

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
        repo, unmirrored, run = github.add_repo("acme/api"), github.add_repo("acme/web"), cluster.machines[0].run
        queues, seeded = ({}, {}) if SHORT else add_queues(github, stack.enter_context(FakeTrunk()))
        own_token = github.add_token("ada")
        for budget in [*github.installation_on(repo).budgets.values(), *github.tokens[own_token].budgets.values()]:
            budget.limit = 1_000_000
        (key := folder / "app.pem").write_text(github.app.private_key)
        app = seeded | {"COMPASS_GITHUB_APP_ID": str(github.app.id), "COMPASS_GITHUB_PRIVATE_KEY_FILE": str(key)}
        created, _ = together(
            lambda: run("create_user", "ada", "--admin", "--json"),
            lambda: run("seed_forges", "--github-repos", "acme/api,acme/web", COMPASS_GITHUB_API_URL=github.url, **app),
        )
        owner = json.loads(created.stdout)["token"]
        ada = Api(owner, cluster.urls[0])
        ada.post("grants", {"account": "ada", "repo": "acme/*", "level": "write"})
        ada.put("mirror-settings", {"repo": "acme/api", "mode": "auto"})
        ada.put("me/forge-identities/github", {"token": own_token})

        def agent(name):
            return ada.post("agents", {"handle": name})["token"]

        yield SimpleNamespace(
            cluster=cluster, repo=repo, unmirrored=unmirrored, queues=queues, owner=owner, agent=agent
        )


def add_queues(github, trunk):
    """Returns a repository for each kind of actor, and the variables that `seed_forges` needs for them."""
    queues = {GitHubEnqueuer: github.add_repo("acme/queued"), TrunkEnqueuer: github.add_repo("acme/trunk")}
    queues[GitHubEnqueuer].has_merge_queue = True
    trunk.add_queue("acme/trunk")
    return queues, {
        "COMPASS_TRUNK_API_URL": trunk.api_url,
        "COMPASS_TRUNK_TOKEN": trunk.token,
        "COMPASS_FORGE_MERGE_QUEUES": "acme/queued=github:main,acme/trunk=trunk:main",
    }


@contextmanager
def busy(actors):
    """Gives a function that says whether an actor has failed."""
    stop = threading.Event()

    def keep_stepping(actor):
        while not stop.is_set():
            actor.step()
            stop.wait(PAUSE_SECONDS)

    with ThreadPoolExecutor(len(actors)) as pool:
        running = [pool.submit(keep_stepping, actor) for actor in actors]
        try:
            yield lambda: any(each.done() for each in running)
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


def play_faults(cluster, traffic, asks, has_failed):
    """Returns their names. On a slow machine, which gets little done between faults, it plays on with longer pauses."""
    chance, schedule, played = random.Random(SEED), [], []
    kinds = Cluster.FAULTS if SHORT else Cluster.FAULTS + Cluster.SLOW_FAULTS
    while len(schedule) < FAULTS + len(kinds):
        schedule += chance.sample(kinds, len(kinds))
    for fault in schedule:
        if has_failed() or (len(played) >= FAULTS and asks() >= LEAST_ASKS):
            break
        time.sleep(10 if len(played) >= FAULTS else chance.uniform(*(0.3, 1.2) if SHORT else (0.5, 5)))
        traffic.await_a_write()
        fault(cluster, chance)
        played.append(fault.__name__)
        if len(played) % 25 == 0:
            print(f"{time.strftime('%X')} {len(played)} faults", flush=True)
    return played


def skip_hold(cluster, handle):
    """For a caller with no try under way, so that whatever holds its write to a forge has crashed."""
    account = f"(SELECT id FROM accounts_account WHERE handle = '{handle}')"
    with suppress(psycopg.OperationalError):
        cluster.sql(f"UPDATE forge_intent SET held_until = NULL WHERE agent_id = {account} AND held_until > now()")


def await_the_mirrors(cluster, count):
    def all_mirrored():
        if SHORT and not cluster.sql("SELECT FROM mirroring_mirror WHERE leased_until > now() + interval '115 s'"):
            cluster.sql(SKIP_THE_WAIT)
        return cluster.sql("SELECT count(*) FROM mirroring_mirror WHERE state = 'done'") == [(count,)] or time.sleep(
            0.5
        )

    eventually(all_mirrored, 90 if SHORT else 420)


def check_history(owner, actors):
    """A merge that its person gave up on may be known only from the next poll."""
    deadline = time.monotonic() + (0 if SHORT else 420)
    expected = [change for actor in actors for change in actor.history]
    while True:
        stored = history.entries(owner, [handle for actor in actors for handle in actor.handles])
        differences = history.differences(stored, expected)
        if list(differences) != ["missing"] or time.monotonic() > deadline:
            break
        time.sleep(10)
    assert differences == {}
    assert history.split_stories(stored) == []
    return len(expected)


def test_nothing_acknowledged_is_lost_doubled_or_wrongly_allowed_and_everything_recovers(world):
    cluster, traffic = world.cluster, Traffic()
    shared = {"urls": cluster.urls, "seed": SEED, "traffic": traffic}
    caller = partial(Caller, **shared, skip_hold=partial(skip_hold, cluster) if SHORT else None)
    owner = caller("ada", world.owner)

    def agent(name):
        return caller(name, world.agent(name))

    writers = [Writer(agent(name)) for name in ("w1", "w2")]
    askers = [Asker(agent(name), owner, world.repo) for name in ("a1", "a2")]
    actors = [
        *writers,
        *askers,
        Approver(agent("hooked"), owner),
        Team([agent(name) for name in ("t1", "t2", "t3")], owner, world.unmirrored),
        Merger(agent("author"), owner, world.repo, patient=not SHORT),
        *(kind(agent(repo.name), owner, repo, patient=True) for kind, repo in world.queues.items()),
    ]
    watchers = [Watcher(owner, url) for url in cluster.urls]

    def asks():
        return sum(asker.steps for asker in askers)

    with watching(watchers):
        with busy(actors) as has_failed:
            played = play_faults(cluster, traffic, asks, has_failed)
        for url in cluster.urls:
            eventually(lambda url=url: cluster.is_ready(url), 60)
        for writer in writers:
            writer.step()
        latest = {writer.handle: writer.version for writer in writers}
        eventually(lambda: all(watcher.versions.items() >= latest.items() for watcher in watchers), 30)

    await_the_mirrors(cluster, asks())
    assert cluster.sql("SELECT count(answer) FROM comms_message") == [(asks(),)]
    for actor in actors:
        actor.check(cluster)
    work = sum((actor.tally() for actor in actors), Counter({"history entries": check_history(owner, actors)}))
    doctor = cluster.machines[1].run("doctor")
    assert doctor.returncode == 0, doctor.stdout
    assert asks() >= LEAST_ASKS
    print(f"\nSeed {SEED}, {len(played)} faults: {dict(Counter(played))}")
    print(f"Work: {dict(work)}\nWrites left in doubt: {dict(traffic.in_doubt)}")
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
