import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from compass.accounts.models import Membership
from compass.core import redis
from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board


def test_a_patch_is_announced_with_only_what_the_agent_wrote(open_socket, api, user, agent):
    socket = open_socket(user)
    board = api(agent).patch("boards/me", {"tasks": [{"key": "a", "title": "A", "refs": ["ENG-1"]}]})
    written = {name: board[name] for name in ("version", "focus", "halt", "tasks", "written_turn", "written_at")}
    assert socket.until("board_changed") == [
        {"type": "presence_changed", "agent": "mira", "presence": "working", "activity": ""},
        {"type": "board_changed", "agent": "mira", "version": 1, "board": written},
    ]


def test_a_refused_call_announces_nothing(open_socket, api, user, agent):
    socket = open_socket(user)
    api(agent).refused("PATCH", "boards/me", {"focus": "nowhere"})
    write_board(agent)
    assert socket.next()["type"] == "board_changed"


def test_a_burst_arrives_whole_and_in_order(open_socket, user, agent):
    socket = open_socket(user)
    for _ in range(100):
        write_board(agent)
    assert [socket.next()["version"] for _ in range(100)] == list(range(1, 101))


def test_a_lost_membership_takes_effect_on_an_open_socket(open_socket, tenant, user, agent):
    guest = AgentFactory(owner=UserFactory(tenant=tenant))
    channel = ChannelFactory(creator=user, members=[guest, agent])
    socket = open_socket(guest)
    write_board(agent)
    assert socket.next()["agent"] == "mira"
    Membership.objects.filter(channel=channel, account=guest).delete()
    write_board(agent)
    write_board(guest)
    assert socket.next()["agent"] == guest.handle


def test_a_revoked_token_closes_its_socket(open_socket, api, user, agent):
    socket = open_socket(agent)
    api(user).post("agents/mira/token")
    with pytest.raises(ConnectionClosed, match="4401"):
        socket.next()


def test_a_cookie_needs_our_own_origin_and_ends_with_its_session(open_socket, server, visitor, user, agent):
    person = visitor(user)
    cookie = {"Cookie": f"compass_session={person.cookies['compass_session']}"}
    for origin in (None, "http://evil.example", "http://127.0.0.1:9"):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(additional_headers=cookie, origin=origin)
    socket = open_socket(additional_headers=cookie, origin=server.url)
    person.post("/sign-out")
    write_board(agent)
    with pytest.raises(ConnectionClosed, match="4401"):
        socket.next()


def test_no_credential_is_unauthenticated(open_socket):
    with pytest.raises(InvalidStatus, match="401"):
        open_socket()


def test_a_break_in_the_subscription_is_followed_by_resync(open_socket, user, agent):
    socket = open_socket(user)
    redis.client().client_kill_filter(_type="pubsub")
    assert socket.next() == {"type": "resync"}
    write_board(agent)
    assert socket.until("board_changed")[-1]["agent"] == "mira"
