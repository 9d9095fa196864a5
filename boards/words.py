"""Full-text search over tasks. Text and query are folded in the same way, so punctuation never matters."""

import operator
import re
import unicodedata
from functools import reduce

from django.contrib.postgres.search import SearchQuery
from django.db.models import Func, IntegerField, Q
from django.db.models.lookups import Exact

from compass.refs import BadRef, Grammar

_ACCENT = re.compile("[\u0300-\u036f\ufe0f]")
_WORD = re.compile(r"[^\W_]+|[\u2600-\u27bf\U0001f300-\U0001faff]")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")
_TERM = re.compile(r'(?P<negated>-(?!-))?(?:["“„](?P<phrase>[^"“”]*)["“”]?|(?P<word>\S+))')


def searchable(*fields: str) -> str:
    """Each word has a space on both sides. No phrase runs from one field into the next."""
    return "|".join(f" {_fold(field)} " for field in fields)


def matching(query: str, grammar: Grammar) -> Q:
    """Web-search syntax: all of the words, "a phrase", `or` between alternatives, and -word to exclude."""
    alternatives: list[list[re.Match[str]]] = [[]]
    terms = [term for term in _TERM.finditer(query) if _fold(term[0])]
    for term in terms:
        if term[0].lower() == "or" and alternatives[-1] and term is not terms[-1]:
            alternatives.append([])
        else:
            alternatives[-1].append(term)
    if not terms:
        return Q(document__title__icontains=query) | Q(document__note__icontains=query)
    return reduce(operator.or_, (_all_of(alternative, grammar) for alternative in alternatives))


def _all_of(terms: list[re.Match[str]], grammar: Grammar) -> Q:
    wanted = [term for term in terms if not term["negated"]]
    found = reduce(operator.or_, (_found(term, grammar) for term in wanted), Q())
    if len(wanted) > 1:  # Beside other words, one like "the" may be missing.
        found &= Q(*(_found(term, grammar) | _is_stop_word(term) for term in wanted))
    return found & Q(*(~_found(term, grammar) for term in terms if term["negated"]))


def _found(term: re.Match[str], grammar: Grammar) -> Q:
    text = term["phrase"] or term["word"]
    words = _fold(text)
    if ref := _as_ref(text, grammar):
        return Q(words__contains=f" {_fold(ref)} ") | Q(words__contains=f" {words} ")
    if _UNSPACED_SCRIPT.search(words):
        return Q(words__contains=words)
    whole = term["phrase"] or term["negated"]
    return Q(words__contains=f" {words} " if whole else f" {words}") | Q(stems=_stems(words))


def _is_stop_word(term: re.Match[str]) -> Q:
    return Q(Exact(Func(_stems(_fold(term[0])), function="numnode", output_field=IntegerField()), 0))


def _stems(words: str) -> SearchQuery:
    return SearchQuery(words, config="english", search_type="phrase")


def _as_ref(text: str, grammar: Grammar) -> str | None:
    try:
        return str(grammar.tidy(text if "/" in text else text.upper()))
    except BadRef:
        return None


def _fold(text: str) -> str:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", plain)))
