"""What Linear says of the credentials themselves: whose they are, what they may spend, and which teams they see."""

from collections.abc import Iterator
from datetime import UTC, datetime

from forge.providers.linear.api import LinearApi
from forge.providers.linear.reader import Organization, Team
from forge.providers.replies import CamelShape, Page
from forge.providers.types import ListedRepository, RateLimit, Standing

VIEWER = "query Viewer { viewer { name } organization { id urlKey } }"
TEAMS = """
query Teams($after: String) {
  teams(first: 250, after: $after) { pageInfo { hasNextPage endCursor } nodes { id key name } }
}
"""


class _Viewer(CamelShape):
    name: str


class _NamedTeam(Team):
    name: str


def standing(api: LinearApi) -> Standing:
    reply = api.run(VIEWER)
    viewer, organization = reply.read(_Viewer, "data", "viewer"), reply.read(Organization, "data", "organization")
    remaining, limit, reset = (reply.number(f"X-RateLimit-Requests-{each}") for each in ("Remaining", "Limit", "Reset"))
    limits = []
    if remaining is not None and limit and reset:
        limits = [RateLimit("requests", remaining, limit, datetime.fromtimestamp(reset / 1000, UTC))]
    return Standing(viewer.name, limits, workspace=organization.url_key)


def teams(api: LinearApi) -> Iterator[ListedRepository]:
    cursor = None
    for _ in api.transport.page_budget():
        page = api.run(TEAMS, after=cursor).read(Page[_NamedTeam], "data", "teams")
        yield from (ListedRepository(team.key, team.name) for team in page.nodes)
        if not (cursor := page.next_cursor):
            return
