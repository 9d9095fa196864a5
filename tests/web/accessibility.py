from axe_playwright_python.base import AXE_SCRIPT

# Only the violations leave the browser. Sending back all of axe's report takes longer than making it.
_VIOLATIONS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .map(({id, impact, nodes}) => ({id, impact, html: nodes[0].html}))"""


def violations(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    return page.evaluate(_VIOLATIONS)
