"""How long a 5,000-line diff from the real Gitea takes to open: `.venv/bin/pytest -s tests/gitea/diff_benchmark.py`.

Its name keeps it out of the suite.
"""

import statistics
import time

from tests.forge.steps import sweep

FILES, LINES, TRIES = 50, 100, 9
# The page keeps the time, from the start of navigation. Playwright's own waits look only every half second.
UNTIL_PAINTED = """async (files) => {
    while (document.querySelectorAll(".diff").length < files) await new Promise(requestAnimationFrame);
    await new Promise(setTimeout);
    return performance.now() / 1000;
}"""


def source(file):
    return "".join(f'total_{file}_{line} = add(rows[{line}], "a label")  # A remark.\n' for line in range(LINES))


def test_opening_a_long_diff(tenant, user, gitea_repo, open_page):
    pr = gitea_repo.open_pull_request()
    pr.write({pr.path: None, **{f"src/module_{file}.py": source(file) for file in range(FILES)}})
    sweep(tenant)
    page, seconds = open_page(user, "/"), []
    for _ in range(TRIES):
        page.goto("about:blank")
        time.sleep(3)  # For the last try's colours to be done.
        page.goto(f"/pull-requests/{gitea_repo.full_name}/{pr.number}", wait_until="commit")
        seconds.append(page.evaluate(UNTIL_PAINTED, FILES))
    assert f"total_{FILES - 1}_{LINES - 1}" in page.locator("main").text_content()
    print(f"\nMedian {statistics.median(seconds):.2f} s. Each try: {', '.join(f'{each:.2f}' for each in seconds)}")
