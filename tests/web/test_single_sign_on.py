"""The way to the provider and back, where the content security policy and SameSite cookies apply."""

import socket
from contextlib import closing
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.fakes.oidc import OidcProvider
from tests.web.accessibility import violations
from tests.web.keyboard import confirm


def test_people_join_link_and_sign_in_through_the_provider(
    installation, on_the_tests_servers, browser, api, tenant, tenant_admin
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with closing(OidcProvider()) as provider, browser.new_context() as context:
        client = {f"COMPASS_{name}": value for name, value in provider.register(f"http://127.0.0.1:{port}").items()}
        server = installation(
            *("--only", "web"),
            **client,
            **on_the_tests_servers,
            COMPASS_OIDC_TENANT=tenant.slug,
            COMPASS_OIDC_ALLOWED_DOMAINS="kite.example",
            COMPASS_LOG_REQUESTS="1",
        )
        server.port = port
        server.start()
        context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"), lambda route: route.abort())
        page, codes = context.new_page(), []
        page.on(
            "request", lambda request: "code=" in request.url and codes.append(request.url.partition("code=")[2][:20])
        )

        def authorize(subject):
            page.get_by_placeholder("sub").fill(subject)
            page.get_by_role("button", name="Authorize").click()

        def sign_out(handle):
            expect(page.locator(".account")).to_contain_text(f"@{handle}")
            page.get_by_role("button", name="Sign out").click()

        page.goto(f"{server.url}/fleet")
        assert violations(page) == []
        page.keyboard.press("Enter")
        authorize(provider.add("root@kite.example"))
        expect(page.get_by_role("heading")).to_have_text("Are you @root?")
        assert violations(page) == []
        page.get_by_role("button", name="No, join as @root-2").click()
        page.wait_for_url("**/fleet")
        sign_out("root-2")

        page.goto(server.url + urlsplit(api(tenant_admin).post("users", {"handle": "bob"})["sign_in_url"]).path)
        page.get_by_role("link", name="Join with single sign-on").click()
        authorize(provider.add("bob@contractor.example"))
        expect(page.locator(".account")).to_contain_text("@bob")
        page.goto(f"{server.url}/settings/password")
        page.get_by_role("button", name="Unlink").click()
        confirm(page)
        page.get_by_role("button", name="Link my account").click()
        authorize(second := provider.add("robert@kite.example"))
        expect(page.locator("#single-sign-on")).to_contain_text("Linked as robert@kite.example")
        assert violations(page) == []
        sign_out("bob")

        page.get_by_role("link", name="Continue with single sign-on").click()
        page.get_by_role("button", name="Deny").click()
        expect(page.get_by_role("main")).to_contain_text("access_denied")
        page.get_by_role("link", name="Back to Compass").click()
        page.get_by_role("link", name="Continue with single sign-on").click()
        authorize(second)
        expect(page.locator(".account")).to_contain_text("@bob")

    assert len(codes) == 4
    assert [each for each in (*codes, client["COMPASS_OIDC_CLIENT_SECRET"], "Traceback") if each in server.output] == []
