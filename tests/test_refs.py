import pytest

from compass.refs import BadRef, Grammar, Ref

GRAMMAR = Grammar(teams=frozenset({"ENG", "X", "2ENG"}), linear_workspace="acme")

ACCEPTED = {
    "ENG-12": "ENG-12",
    "ENG-012": "ENG-12",
    "PLA4-3": "PLA4-3",
    "ABCDEFGHIJ-1": "ABCDEFGHIJ-1",
    "X-2": "X-2",
    "2ENG-1": "2ENG-1",
    "Acme/API#007": "acme/api#7",
    "a.b/c_d-e#1": "a.b/c_d-e#1",
    "acme/.github#1": "acme/.github#1",
    "a/b#9007199254740991": "a/b#9007199254740991",
}
TIDIED = {
    " ENG-12\n": "ENG-12",
    "eng-12": "ENG-12",
    "https://github.com/Acme/api/pull/7/files?w=1#diff": "acme/api#7",
    "HTTP://WWW.GITHUB.COM/acme/api/issues/7/": "acme/api#7",
    "github.com/acme/api/issues/7": "acme/api#7",
    "https://linear.app/acme/issue/ops-4/some-title": "OPS-4",
}
REFUSED = {
    "#12": "owner/repo#12",
    "api#12": "owner/repo#12",
    "ops-4": "OPS-4",
    "Y-1": "not a ref",
    "ABCDEFGHIJK-1": "not a ref",
    "ENG-0": "runs from 1",
    "a/b#9007199254740992": "runs from 1",
    "../api#1": "only dots",
    "acme/.#1": "only dots",
    "ENG-１２": "not a ref",
    "ENG-1 ENG-2": "not a ref",
    "ENG-" + "1" * 5000: "at most 200",
    "https://example.com/acme/api/pull/7": "github.com or linear.app",
    "https://github.com/acme/api": "github.com or linear.app",
    "https://[": "github.com or linear.app",
}
SCANNED = {
    "Fixes ENG-12, then (Acme/api#7).": ["ENG-12", "acme/api#7"],
    "2ENG-1 X-2 PLA4-3 2026-07": ["2ENG-1", "X-2", "PLA4-3"],
    "修正ENG-12を確認": ["ENG-12"],
    "xENG-12 ENG-12x ENG-12-3 path/owner/repo#3 #12 eng-12 ENG-0": [],
    "https://example.com/?q=ENG-12 www.example.com/a#1 ENG-1@example.com": [],
}


@pytest.mark.parametrize(("text", "stored"), ACCEPTED.items())
def test_a_ref_is_read_into_its_stored_form(text, stored):
    assert GRAMMAR.parse(text) == GRAMMAR.tidy(text) == Ref.from_stored(stored)
    assert [str(span.ref) for span in GRAMMAR.scan(f"See {text}.")] == [stored]


@pytest.mark.parametrize(("text", "stored"), TIDIED.items())
def test_only_a_field_allows_for_what_people_paste(text, stored):
    assert str(GRAMMAR.tidy(text)) == stored
    with pytest.raises(BadRef):
        GRAMMAR.parse(text)


@pytest.mark.parametrize(("text", "advice"), REFUSED.items(), ids=range(len(REFUSED)))
def test_a_refusal_says_what_to_write(text, advice):
    with pytest.raises(BadRef, match=advice):
        GRAMMAR.tidy(text)


@pytest.mark.parametrize(("prose", "refs"), SCANNED.items())
def test_scanning_skips_addresses_and_glued_forms(prose, refs):
    assert [str(span.ref) for span in GRAMMAR.scan(prose)] == refs


def test_an_enterprise_host_replaces_github_com():
    grammar = Grammar(github_url="https://git.example.com")
    assert grammar.url(grammar.tidy("https://git.example.com/a/b/pull/1")) == "https://git.example.com/a/b/issues/1"
    with pytest.raises(BadRef):
        grammar.tidy("https://github.com/a/b/pull/1")


def test_only_a_subscribed_team_has_an_address():
    assert GRAMMAR.url(Ref("ENG", 1)) == "https://linear.app/acme/issue/ENG-1"
    assert GRAMMAR.url(Ref("UTF", 8)) is None
