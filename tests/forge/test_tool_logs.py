import tracemalloc

import pytest

from tests.fakes.github.accounts import APP_PERMISSIONS


@pytest.fixture
def pr(repo, writer):
    return repo.open_pull_request()


@pytest.fixture
def tail(api, agent, writer):
    return lambda run, **more: api(agent).get("forge/check-log", repo="acme/api", check_run_id=run.id, **more)


@pytest.mark.slow
@pytest.mark.parametrize("ranges", [True, False])
def test_the_tail_of_a_huge_log_takes_little_memory_and_no_credentials(pr, log_storage, tail, ranges):
    run, log_storage.ranges = pr.check("test", "failure"), ranges
    log_storage.write(run, b"")
    assert tail(run)["text"] == ""
    log_storage.write(run, b"\nThe end\n", filler=500 * 10**6)
    tracemalloc.start()
    try:
        log = tail(run, max_bytes=262_144)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    print(f"{peak / 10**6:.1f} MB at the peak, the fake's included")
    assert peak < 20 * 10**6
    assert (log["text"][:5], log["text"][-7:], log["truncated"]) == ("2026-", "The end", True)
    assert 262_000 < len(log["text"]) <= 262_144
    assert {request.headers["Authorization"] for request in log_storage.log.requests()} == {None}


@pytest.mark.parametrize(
    ("written", "text", "truncated"),
    [
        (b"\xef\xbb\xbf\x1b[1;31mred\x1b[0m\r\nnul\0 \xff\n", "red\nnul \ufffd", False),
        (b"x" * 1024, "x" * 1024, False),
        (b"y" + b"x" * 1024, "x" * 1024, True),
        ("é".encode() * 600 + b"\nlast", "é" * 509 + "\nlast", True),
        (b"x" * 5000 + b" FAILED\r\n\n", "x" * 1014 + " FAILED", True),
        (b"x" * 5000 + b"\n" + b"y" * 1000, "y" * 1000, True),
    ],
    ids=["codes", "just fits", "one long line", "cut character", "long line then blank", "cut line"],
)
def test_a_log_comes_back_as_plain_text(pr, log_storage, tail, written, text, truncated):
    log_storage.write(run := pr.check("test"), written)
    assert tail(run, max_bytes=1024) == {"name": "test", "conclusion": "success", "text": text, "truncated": truncated}


def test_each_reason_for_having_no_log_has_its_own_words(github, pr, log_storage, writer):
    def refusal(run_id):
        return writer.refused("forge_get_check_log", repo="acme/api", check_run_id=run_id)

    log_storage.expired.add(old := pr.check("old"))
    for run, words in [
        (pr.check("build", app="buildkite"), "is not a GitHub Actions job"),
        (pr.check("slow", "in_progress"), "has not finished"),
        (pr.check("not yet uploaded"), "has not finished"),
        (old, "has expired"),
    ]:
        assert refusal(run.id).startswith("failed_precondition")
        assert words in refusal(run.id)
    assert refusal(1).startswith("not_found")
    github.install("acme", permissions={name: level for name, level in APP_PERMISSIONS.items() if name != "actions"})
    assert refusal(old.id).startswith("failed_precondition: The installation of acme lacks Actions: read")
