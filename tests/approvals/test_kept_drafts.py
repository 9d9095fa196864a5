import re

from tests.approvals.hooks import command


def test_a_prompt_that_was_decided_elsewhere_keeps_its_field_and_loses_its_buttons(prompted, api, visitor, user):
    hook = prompted(command("make clean"))
    before = visitor(user).get("/").text
    api(user).post(f"{hook.route}/decide", {"decision": "deny"})
    headers = {"Compass-Last-Seen": re.search('data-last-seen="(.*?)"', before)[1]}
    after = visitor(user).request("GET", "/", headers=headers).text
    parts = ['data-key="a"', ">Deny ", 'name="message"', "@ada denied this", "data-discard"]
    assert [part in before for part in parts] == [True, True, True, False, False]
    assert [part in after for part in parts] == [False, False, True, True, True]
