import json
import os
import random
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from django.core.management import CommandError, call_command
from psycopg.conninfo import make_conninfo

from compass.core.errors import CompassError, InvalidArgument
from compass.environment import Environment
from compass.launcher import LaunchError
from compass.launcher.home import Home
from compass.launcher.postgres import Postgres
from compass.ops.backup import archive
from tests.factories import UserFactory
from tests.support.clients import Api, eventually
from tests.support.server import Server

pytestmark = pytest.mark.slow

AWKWARD = "tab\t, backslash \\N, é 🧭\n\\.\nend"
POLICIES = "SELECT relname, relforcerowsecurity FROM pg_class WHERE relrowsecurity ORDER BY 1"


@pytest.fixture(scope="module")
def sample(database, tmp_path_factory):
    """Any whole backup."""
    Environment.read().folder.secret_key()
    file = tmp_path_factory.mktemp("backup") / "compass.zip"
    result = Server(os.environ["COMPASS_HOME"]).run("backup", file)
    assert result.stdout.startswith("Backed up default"), result
    return file


def query(home, sql, database="compass"):
    with psycopg.connect(Postgres(Home.at(home)).conninfo("postgres"), dbname=database) as admin:
        return admin.execute(sql).fetchall()


def rewritten(file, to, change):
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(to, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        manifest = json.loads(members[archive.MANIFEST])
        change(manifest, members)
        for name, content in (members | {archive.MANIFEST: json.dumps(manifest)}).items():
            new.writestr(name, content)
    return to


def refusal(result):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    return result.stderr


def test_a_backup_taken_under_load_restores_with_its_boards_tokens_and_connections(
    server, database, installation, tenant, new_tenant, agent, repo, tmp_path
):
    mira, other, file = Api(agent.token, server.url), UserFactory(tenant=new_tenant(), handle="bo"), tmp_path / "all"
    board = mira.patch("boards/me", {"tasks": [{"key": "a", "title": "Survive a restore"}]})
    posted, stop = [], threading.Event()

    def keep_posting():
        while not stop.is_set():
            posted.append(mira.post("channels/mira/messages", {"topic": f"t{len(posted)}", "text": AWKWARD})["id"])

    with ThreadPoolExecutor() as pool:
        load = pool.submit(keep_posting)
        try:
            before = len(eventually(lambda: list(posted)))
            assert server.run("backup", file).returncode == 0
        finally:
            stop.set()
        load.result()
    assert file.stat().st_mode & 0o777 == 0o600

    restored = installation("--only", "web")
    assert f"Restored default, {tenant}, {other.tenant}" in restored.run("restore", file).stdout
    mira = Api(agent.token, restored.start().url)
    assert mira.get("boards/me")["tasks"] == board["tasks"]
    assert [board["agent"] for board in mira.get("boards", query="survive")["results"]] == ["mira"]
    assert Api(other.token, restored.url).get("me")["handle"] == "bo"
    messages = query(restored.home, "SELECT id, text FROM comms_message ORDER BY id")
    assert before <= len(messages) < len(posted)
    assert messages == [(message_id, AWKWARD) for message_id in posted[: len(messages)]]
    assert query(restored.home, "SELECT count(*) FROM comms_topic") == [(len(messages),)]
    assert mira.post("channels/mira/messages", {"text": "Back"})["id"] > messages[-1][0]
    assert query(restored.home, POLICIES) == database.execute(POLICIES).fetchall()

    with ThreadPoolExecutor() as pool:
        examined = pool.submit(restored.run, "doctor", COMPASS_REDIS_URL="unix:///nowhere")
        assert "not empty" in refusal(restored.run("restore", file))
    assert f"ok    {tenant}: acme/api: It can be read." in examined.result().stdout
    assert mira.get("channels/mira/messages")["results"][0]["text"] == "Back"


def test_an_older_schema_is_migrated_and_a_failed_restore_changes_nothing(
    sample, database, installation, settings, tmp_path
):
    def from_before_the_inbox(manifest, members):
        manifest["migrations"] = [step for step in manifest["migrations"] if step[0] != "inbox"]
        for part in ("columns", "sequences"):
            manifest[part] = {name: value for name, value in manifest[part].items() if not name.startswith("inbox_")}

    def with_a_bad_row(manifest, members):
        manifest["migrations"] = [step for step in manifest["migrations"] if step[0] == "core"]
        manifest["columns"] = {"core_tenant": manifest["columns"]["core_tenant"]}
        members["tables/core_tenant"] += b"nonsense\n"
        members[archive.SECRET_KEY] = b"another"

    database.execute("CREATE DATABASE own OWNER compass TEMPLATE unused")  # Such a schema counts as empty.
    home = Environment.read().folder
    url = make_conninfo(Postgres(home).conninfo(), dbname="own")
    target = installation(COMPASS_DATABASE_URL=url, COMPASS_REDIS_URL=settings.REDIS_URL)
    applied = query(home.path, "TABLE django_migrations", "own")
    assert "nonsense" in refusal(target.run("restore", rewritten(sample, tmp_path / "bad", with_a_bad_row)))
    assert query(home.path, "TABLE django_migrations", "own") == applied
    assert not Home.at(target.home).secret_key_file.exists()

    result = target.run("restore", rewritten(sample, tmp_path / "old", from_before_the_inbox))
    assert result.returncode == 0, result.stderr
    assert query(home.path, "SELECT count(*) FROM inbox_destination", "own") == [(0,)]
    assert Home.at(target.home).secret_key() == home.secret_key()


def test_a_refused_command_makes_no_data_folder(sample, tmp_path, monkeypatch):
    later = rewritten(sample, tmp_path / "later", lambda manifest, _: manifest["migrations"].append(["core", "9"]))
    (cut := tmp_path / "cut").write_bytes(sample.read_bytes()[:-40])
    monkeypatch.setenv("COMPASS_HOME", str(tmp_path / "new"))

    def refused(*arguments):
        with pytest.raises((CompassError, CommandError, LaunchError)) as error:
            call_command(*arguments)
        return str(error.value)

    assert "damaged" in refused("restore", cut)
    assert "Upgrade" in refused("restore", later)
    assert "No such file" in refused("restore", tmp_path / "missing")
    assert "There is no Compass" in refused("backup", tmp_path / "out")
    assert "There is no Compass" in refused("doctor")
    monkeypatch.setenv("COMPASS_SECRET_KEY", "another")
    assert "COMPASS_SECRET_KEY is not the key" in refused("restore", sample)
    assert sorted(tmp_path.iterdir()) == [cut, later]


def test_no_damage_to_the_file_goes_unnoticed(sample, tmp_path):
    def content(path):
        with archive.reading(path) as (file, manifest):
            return manifest, [file.read(name) for name in (archive.SECRET_KEY, *map(archive.member, manifest.columns))]

    whole, expected, chance, refused = sample.read_bytes(), content(sample), random.Random(1), 0
    for _ in range(150):
        at = chance.randrange(len(whole))
        flipped = whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]
        (tmp_path / "damaged").write_bytes(chance.choice([flipped, flipped, whole[:at], whole[:at] + whole[at + 9 :]]))
        try:
            assert content(tmp_path / "damaged") == expected  # A date or the like was hit.
        except InvalidArgument:
            refused += 1
    assert refused > 100


def test_a_backup_replaces_only_a_backup_and_only_when_it_is_whole(sample, tmp_path):
    (notes := tmp_path / "notes").write_text("Mine")
    with pytest.raises(CompassError, match="is not a Compass backup"):
        call_command("backup", notes)
    earlier = Path(shutil.copy(sample, tmp_path / "earlier"))
    with pytest.raises(KeyboardInterrupt), archive.writing(earlier):
        raise KeyboardInterrupt
    assert (notes.read_text(), earlier.read_bytes()) == ("Mine", sample.read_bytes())
    assert sorted(tmp_path.iterdir()) == [earlier, notes]
