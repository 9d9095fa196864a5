import threading
from datetime import timedelta

from django.utils import timezone

from compass.core import redis
from compass.core.tenancy import tenant_scope
from compass.ops import heartbeats
from compass.ops.doctor import forges, servers
from forge.models import Connection
from merge_queue.models import MergeQueue
from mirroring.models import Mirror, MirrorSetting
from tests.forge.factories import connect, grant, subscribe
from tests.forge.steps import sweep
from tests.support.threads import elsewhere


def found(check, *arguments):
    findings = elsewhere(lambda: list(check(*arguments)))
    assert all(finding.mend for finding in findings if finding.verdict != "ok")
    return {finding.subject: f"{finding.verdict} {finding.detail}" for finding in findings}


def test_it_passes_only_while_a_worker_and_the_scheduler_run(server, tenant):
    redis.client().delete("compass:heartbeat:beat")
    result = server.run("doctor")
    assert (result.returncode, result.stdout.count("FAIL")) == (1, 1)
    assert "FAIL  Scheduler: It is not running" in result.stdout
    assert "ok    Worker" in result.stdout
    heartbeats.record("beat")
    assert server.run("doctor").returncode == 0


def test_a_scheduler_that_redis_has_forgotten_gets_time_to_be_heard_from(server, tenant):
    redis.client().delete("compass:heartbeat:beat")
    threading.Timer(heartbeats.Scheduler.max_interval, heartbeats.record, ["beat"]).start()
    assert found(servers.background)["Scheduler"] == "ok It is running."


def test_servers_that_do_not_answer_are_findings(installation):
    nowhere = {
        "COMPASS_DATABASE_URL": "postgresql://u:hunter2@/db?host=/nowhere",
        "COMPASS_REDIS_URL": "unix:///nowhere",
    }
    place = installation()
    result = place.run("doctor", **nowhere)
    failed = [line.split(":")[0] for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert failed == ["FAIL  PostgreSQL", "FAIL  Secret key", "FAIL  Redis"]
    assert (result.stderr, list(place.home.iterdir())) == ("compass: 3 of 3 checks failed.\n", [])


def test_a_loosened_policy_and_a_missing_migration_are_found_and_left_alone(database):
    database.execute("ALTER TABLE comms_notice NO FORCE ROW LEVEL SECURITY")
    database.execute("UPDATE django_migrations SET name = 'x' || name WHERE app = 'sessions'")
    try:
        findings = found(servers.database)
    finally:
        database.execute("ALTER TABLE comms_notice FORCE ROW LEVEL SECURITY")
        database.execute("UPDATE django_migrations SET name = substr(name, 2) WHERE app = 'sessions'")
    assert findings["Policies"] == "FAIL comms_notice shows its rows to every tenant."
    assert findings["Migrations"] == "FAIL A later Compass applied sessions.x0001_initial."


def test_working_connections_pass(tenant, repo, team, trunk):
    connect(tenant, "trunk", api_url=trunk.api_url, secret=trunk.token)
    trunk.add_queue("acme/api").set(repo.open_pull_request().number, "testing")
    MergeQueue.objects.create(subscription=subscribe(tenant, "acme/api"), provider="trunk")
    sweep(tenant)
    Connection.objects.filter(service="github").update(last_webhook_at=timezone.now())
    verdicts = {subject: text.split()[0] for subject, text in found(forges.examine, tenant).items()}
    assert verdicts.pop("Linear webhooks") == "warn"
    assert verdicts == dict.fromkeys(
        ["GitHub", "acme/api", "GitHub webhooks", "Linear", "ENG", "Trunk", "Mirrors"], "ok"
    )


def test_it_names_a_missing_permission_a_hidden_team_and_a_wrong_secret(tenant, github, repo, team, linear):
    MirrorSetting.objects.create(subscription=subscribe(tenant, "acme/api"), mode="auto")
    installation = github.installations["acme"]
    installation.permissions = {**installation.permissions, "issues": "read"}
    del installation.permissions["checks"]
    subscribe(tenant, "OPS")
    findings = found(forges.examine, tenant)
    assert findings["acme/api"] == "FAIL The App lacks issues: write, checks: read."
    assert findings["OPS"].startswith("FAIL Linear has no team OPS")

    connect(tenant, "linear", api_url=linear.graphql_url, secret="lin_api_wrong")
    assert found(forges.examine, tenant)["Linear"].startswith("FAIL")


def test_a_mirror_that_no_worker_takes_is_stuck(tenant, repo, user, agent, api):
    grant(user, "acme/api", "write")
    with tenant_scope(tenant.pk):
        MirrorSetting.objects.create(subscription=subscribe(tenant, "acme/api"), mode="auto")
    api(agent).post("asks", {"questions": [{"text": "Which?"}], "ref": repo.open_issue().ref})
    assert found(forges.examine, tenant)["Mirrors"] == "ok None is stuck."
    Mirror.objects.update(due_at=timezone.now() - timedelta(minutes=6))
    assert found(forges.examine, tenant)["Mirrors"].startswith("FAIL 1 stuck. The oldest is for acme/api#1")
