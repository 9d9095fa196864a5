"""These addresses are only parsed. Nothing is sent to them."""

import pytest

from compass.core.errors import InvalidArgument
from compass.inbox import addresses
from compass.inbox.models import Destination

SLACK = "T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdeSECRET"


def test_an_addresss_secret_is_neither_stored_plainly_nor_shown(visitor, user):
    person = visitor(user)
    person.post("/do/destinations", {"url": f" https://hooks.slack.com/services/{SLACK}\n"})
    page = person.get("/settings/notifications").text
    assert "slack://" in page
    assert SLACK[-20:] not in page + str(list(Destination.objects.values()))


@pytest.mark.parametrize(
    "url",
    [
        f"slack://{SLACK}?footer=no&",
        "slack://?token=xoxb-1234-1234-SECRET&to=general",
        "https://chat.googleapis.com/v1/spaces/AAAA/messages?key=SECRET&token=SECRET%3D&threadKey=fleet",
        "https://discord.com/api/webhooks/1234567890/SECRETabcdefghij?botname=Compass",
        "tgram://123456789:SECRETabc/12345?silent=yes",
        "ntfy://SECRET?priority=high",
        "ntfy://topic?token=SECRET",
        "ntfy://SECRET@topic?mode=cloud&auth=token",
        "ntfys://ntfy.sh/SECRET",
        "NTFYS://me:SECRET@Ntfy.sh/topic",
        "https://ntfy.sh/SECRET",
        "mailto://me:SECRET@gmail.com",
        "mailtos://gmail.com?user=me&pass=SECRET",
        "mailtos://example.com?user=me&pass=SECRET&smtp=smtp.gmail.com&cc=you@example.com&+X-Fleet=1",
        "resend://?apikey=re_SECRET&from=me@example.com",
        "sendgrid://SECRET:me@example.com?template=d-123",
    ],
)
def test_a_service_with_a_fixed_host_is_allowed_and_its_label_holds_no_secret(url):
    assert "SECRET" not in addresses.label_of(addresses.service_at(url))


def test_the_label_of_an_address_that_the_operator_allows_shows_its_host_but_not_its_path(settings):
    settings.NOTIFY_SCHEMES = ["json"]
    assert addresses.label_of(addresses.service_at("json://localhost:8080/SECRET")) == "json://localhost:8080/S…T"


@pytest.mark.parametrize(
    "url",
    [
        "nonsense",
        "json://127.0.0.1/a",
        "ntfy://127.0.0.1/topic",
        "ntfy://localhost/topic?to=other",
        "ntfy://localhost?mode=private&to=topic",
        "ntfy://localhost?user=me&pass=secret&to=topic",
        "ntfys://ntfy.sh@localhost/topic",
        "ntfys://ntfy.sh.localhost/topic",
        "mailto://me:secret@localhost",
        "mailto://me:secret@gmail.com?smtp=localhost",
        "mailto://me:secret@gmail.com?pgppub=pyproject.toml",
        "mailto://me:secret@gmail.com?wkd=yes&to=me@localhost",
        f"slack://{SLACK}?template=pyproject.toml",
        f"slack://{SLACK}?to=a;%20TEMPLATE=pyproject.toml",
        f"slack://{SLACK}?rto=9999",
    ],
)
def test_an_address_that_names_a_host_or_a_file_is_refused(url):
    with pytest.raises(InvalidArgument):
        addresses.service_at(url)
