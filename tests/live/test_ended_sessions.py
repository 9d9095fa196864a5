"""An ended session or token closes its sockets at once. No test here causes an event, or waits for a ping."""

import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed

from compass.accounts import services
from compass.accounts.models import Account
from compass.accounts.schemas import NewUser
from compass.core.tenancy import tenant_scope
from compass.live import hub
from tests.factories import UserFactory, write_board

OLD, NEW = "a long enough phrase", "another long phrase"


@pytest.fixture
def socket_of(open_socket, server):
    def connect(person):
        cookie = f"compass_session={person.cookies['compass_session']}"
        return open_socket(additional_headers={"Cookie": cookie}, origin=server.url)

    return connect


def assert_closed(socket):
    with pytest.raises(ConnectionClosed, match="4401"):
        socket.next(timeout=hub.PING_SECONDS / 2)


def in_settings(person, user):
    person.post("/do/password", {"password": NEW}).raise_for_status()


def in_the_admin(person, user):
    form = {"old_password": OLD, "new_password1": NEW, "new_password2": NEW}
    assert person.post("/admin/password_change/", form).status_code == 302


def in_a_shell(person, user):
    account = Account.objects.get(pk=user.pk)
    account.set_password(NEW)
    account.save()


@pytest.mark.parametrize("change_password", [in_settings, in_the_admin, in_a_shell])
def test_a_new_password_ends_the_other_sessions(socket_of, visitor, tenant, tenant_admin, change_password):
    with tenant_scope(tenant.pk):
        services.set_password(tenant_admin, OLD)
    here, elsewhere = visitor(tenant_admin), visitor(tenant_admin)
    socket = socket_of(elsewhere)
    change_password(here, tenant_admin)
    assert_closed(socket)
    assert elsewhere.get("/fleet").status_code == 302


def test_a_new_password_leaves_tokens_and_other_people_alone(socket_of, open_socket, visitor, tenant, user, agent):
    other = UserFactory(tenant=tenant)
    by_token, of_another = open_socket(user), socket_of(visitor(other))
    in_settings(visitor(user), user)
    visitor(other).post("/do/agents", {"handle": "noor"})
    write_board(agent)
    assert by_token.until("board_changed")
    assert of_another.until("presence_changed", agent="noor")


def test_signing_out_ends_only_that_session(socket_of, visitor, user, agent):
    leaving = visitor(user)
    ended, kept = socket_of(leaving), socket_of(visitor(user))
    leaving.post("/sign-out")
    assert_closed(ended)
    write_board(agent)
    assert kept.until("board_changed")


def test_retiring_a_user_ends_their_sessions_for_good(socket_of, open_socket, visitor, tenant, user):
    person, bystander = visitor(user), visitor(UserFactory(tenant=tenant))
    sockets = [socket_of(person), open_socket(user)]
    for retired in (True, False):
        with tenant_scope(tenant.pk):
            services.change_user(user, NewUser(handle=user.handle), retired=retired)
    for socket in sockets:
        assert_closed(socket)
    assert (person.get("/fleet").status_code, bystander.get("/fleet").status_code) == (302, 200)


def test_the_browser_that_set_the_password_stays_and_another_is_signed_out(open_page, user, agent):
    elsewhere, here = open_page(user, "/fleet"), open_page(user, "/settings/password")
    here.get_by_label("New password").fill(NEW)
    here.get_by_role("button", name="Save").click()
    expect(elsewhere.get_by_role("heading", name="Sign in")).to_be_visible()
    elsewhere.console_errors[:] = [error for error in elsewhere.console_errors if "/ws/events" not in error]

    write_board(agent, halt={"kind": "blocked"})
    expect(here.get_by_label("halt: blocked")).to_be_visible()
    expect(here.locator("output")).to_contain_text("Saved")
