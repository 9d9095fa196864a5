"""Full-text search over tasks. Text and query are folded in the same way, so punctuation never matters."""

import re
import unicodedata
from functools import reduce
from operator import or_
from typing import NamedTuple

from django.contrib.postgres.search import SearchQuery
from django.db.models import Func, IntegerField, Q, TextField, Value
from django.db.models.functions import Cast, Concat, StrIndex
from django.db.models.lookups import Contains, Exact, GreaterThan, Regex

from compass.refs import BadRef, Grammar

_ACCENT = re.compile("[\u0300-\u036f\ufe0f]")
_WORD = re.compile(r"[^\W_]+|[\u2600-\u27bf\U0001f300-\U0001faff]")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")
_TERM = re.compile(r'(?P<negated>-(?!-))?(?:["“„](?P<phrase>[^"“”]*)["“”]?|(?P<word>\S+))')
_NUMBER = re.compile(r"#0*([1-9][0-9]*)[,.;:)]?")
_START, _END = "(^|[^0-9A-Za-z])", "($|[^0-9A-Za-z])"
_TITLE_AND_NOTE = Concat("title", Value(" "), "note", output_field=TextField())
_TEXT_AND_REFS = Concat(_TITLE_AND_NOTE, Cast("refs", TextField()), Cast("wait_refs", TextField()))


class Term(NamedTuple):
    """A word or a phrase of a query."""

    text: str
    words: str
    """The text, folded."""
    negated: bool
    whole: bool
    """A phrase or an excluded word must match whole. Any other word also matches as a prefix."""
    ref: str | None
    number: str | None
    """The digits of a term like `#7`."""

    @property
    def ascii_words(self) -> list[str]:
        """Runs of letters and digits that are in any text which `pattern` finds."""
        return re.findall("[0-9A-Za-z]+", self.number or unicodedata.normalize("NFC", self.ref or self.text))

    @property
    def as_handle(self) -> str:
        return self.text if self.number else self.words.replace(" ", "-")

    @property
    def pattern(self) -> str:
        """A regular expression that finds it in text that is not indexed. PostgreSQL and Python read it alike."""
        if self.number:
            return f"#{self.number}{_END}"
        words = _WORD.findall(unicodedata.normalize("NFC", self.ref or self.text))
        letters = "[^0-9A-Za-z]+".join("".join(map(_in_any_case, word)) for word in words)
        if _UNSPACED_SCRIPT.search(self.words):
            return letters
        return f"{_START}{letters}{_END if self.whole or self.ref else ''}"


def searchable(*fields: str) -> str:
    """Returns the text for `IndexedTask.words`. Each word has a space on both sides, and no phrase spans two fields."""
    return "|".join(f" {_fold(field)} " for field in fields)


def parse(query: str, grammar: Grammar) -> list[list[Term]]:
    """Reads web-search syntax: all the words, "a phrase", `or`, and -excluded. Returns each alternative's terms."""
    alternatives: list[list[Term]] = [[]]
    found = [match for match in _TERM.finditer(query) if _fold(match[0])]
    for match in found:
        if match[0].lower() == "or" and alternatives[-1] and match is not found[-1]:
            alternatives.append([])
        else:
            alternatives[-1].append(_term(match, grammar))
    return alternatives if found else []


def condition(query: str, grammar: Grammar) -> Q:
    """Returns a filter on `IndexedTask`."""
    if alternatives := parse(query, grammar):
        return reduce(or_, map(_all_of, alternatives))
    return Q(Contains(_TITLE_AND_NOTE, query))


def _as_ref(text: str, grammar: Grammar) -> str | None:
    try:
        return str(grammar.tidy(text if "/" in text else text.upper()))
    except BadRef:
        return None


def _term(match: re.Match[str], grammar: Grammar) -> Term:
    text, negated = match["phrase"] or match["word"], bool(match["negated"])
    number = _NUMBER.fullmatch(text)
    whole = negated or bool(match["phrase"])
    return Term(text, _fold(text), negated, whole, _as_ref(text, grammar), number[1] if number else None)


def _all_of(terms: list[Term]) -> Q:
    wanted = [term for term in terms if not term.negated]
    conditions = [reduce(or_, map(_has, wanted))] if wanted else []
    if len(wanted) > 1:  # Beside other words, a stop word such as "the" may be missing, and a handle names the agent.
        conditions += [
            _has(term) | _is_stop_word(term.words) | Q(agent__handle__startswith=term.as_handle) for term in wanted
        ]
    return Q(*conditions, *(~_has(term) for term in terms if term.negated))


def _has(term: Term) -> Q:
    if term.ref:
        return _contains(f" {_fold(term.ref)} ") | _contains(f" {term.words} ")
    if term.number:  # The first test is the cheap one, and leaves few rows for the second.
        return _contains(f" {term.number} ") & Q(Regex(_TEXT_AND_REFS, term.pattern))
    if _UNSPACED_SCRIPT.search(term.words):
        return _contains(term.words)
    return _contains(f" {term.words} " if term.whole else f" {term.words}") | Q(stems=_stems(term.words))


def _contains(words: str) -> Q:
    """`LIKE` takes several times as long."""
    return Q(GreaterThan(StrIndex("words", Value(words)), 0))


def _in_any_case(letter: str) -> str:
    """PostgreSQL knows the case of ASCII letters only, unless its database has a locale."""
    cases = {each for each in (letter, letter.lower(), letter.upper()) if len(each) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else letter


def _is_stop_word(words: str) -> Q:
    return Q(Exact(Func(_stems(words), function="numnode", output_field=IntegerField()), 0))


def _stems(words: str) -> SearchQuery:
    return SearchQuery(words, config="english", search_type="phrase")


def _fold(text: str) -> str:
    """Returns the text's words in lower case, without accents or punctuation, joined by single spaces."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", plain)))
