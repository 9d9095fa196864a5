from tests.asks.samples import ask
from tests.factories import write_board
from tests.support.clients import Http


def test_pages_replies_and_styles_are_compressed_for_a_caller_that_accepts_it(api, visitor, user, agent):
    asked = ask(api(agent))
    for client, path, word in [
        (visitor(user), "/", "Row lock"),
        (api(user), "/api/v1/asks", "Row lock"),
        (api(user), f"/api/v1/asks/{asked['id']}?wait=0.01", "Row lock"),
        (Http(), "/static/compass/layout.css", "#sidebar"),
    ]:
        small, plain = (client.request("GET", path, headers={"Accept-Encoding": each}) for each in ("gzip", "identity"))
        assert (small.headers["Content-Encoding"], plain.headers.get("Content-Encoding")) == ("gzip", None), path
        assert word in small.text
        assert word in plain.text


def test_a_new_secret_is_not_compressed(api, user):
    made = api(user).send("POST", "agents", {"handle": "nova", "display_name": "Nova " * 15})
    assert (made.status_code, made.headers.get("Content-Encoding")) == (201, None)


def test_nor_is_a_page_that_shows_an_enrolment_key(visitor, user):
    person = visitor(user)
    for path in ("/", "/connect"):
        page = person.get(path)
        assert ("--token " in page.text, page.headers.get("Content-Encoding")) == (True, None)


def test_a_head_and_a_304_have_the_headers_of_the_whole_reply(api, user, agent):
    whole, head = (api(user).request(method, "/api/v1/roster").headers for method in ("GET", "HEAD"))
    assert (head["ETag"], head["Vary"], head["Content-Encoding"]) == (whole["ETag"], "Accept-Encoding", "gzip")
    for method in ("GET", "HEAD"):
        same = api(user).request(method, "/api/v1/roster", headers={"If-None-Match": whole["ETag"]})
        assert (same.status_code, same.headers["ETag"], same.headers["Vary"]) == (304, whole["ETag"], whole["Vary"])


def test_what_has_not_changed_is_not_sent_again(api, visitor, user, agent):
    clients = {"/fleet": visitor(user), "/api/v1/roster": api(user), "/static/compass/layout.css": Http()}
    etags = {path: client.request("GET", path).headers["ETag"] for path, client in clients.items()}

    def statuses():
        return [
            each.request("GET", path, headers={"If-None-Match": etags[path]}).status_code
            for path, each in clients.items()
        ]

    assert statuses() == [304, 304, 304]
    write_board(agent, tasks=[{"key": "a", "title": "Shard the ledger"}])
    assert statuses() == [200, 200, 304]


def test_a_page_with_another_csrf_secret_is_sent_again(visitor, user):
    etag = visitor(user).get("/fleet").headers["ETag"]
    assert visitor(user).request("GET", "/fleet", headers={"If-None-Match": etag}).status_code == 200
