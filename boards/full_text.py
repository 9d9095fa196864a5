"""Full-text search over tasks. Text and query are folded in the same way, so punctuation never matters."""

import re
import unicodedata
from functools import reduce
from operator import or_

from django.contrib.postgres.search import SearchQuery
from django.db.models import Func, IntegerField, Q, TextField, Value
from django.db.models.functions import Concat
from django.db.models.lookups import Contains, Exact

from compass.refs import BadRef, Grammar

_ACCENT = re.compile("[\u0300-\u036f\ufe0f]")
_WORD = re.compile(r"[^\W_]+|[\u2600-\u27bf\U0001f300-\U0001faff]")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")
_TERM = re.compile(r'(?P<negated>-(?!-))?(?:["“„](?P<phrase>[^"“”]*)["“”]?|(?P<word>\S+))')


def searchable(*fields: str) -> str:
    """Returns the text for `IndexedTask.words`. Each word has a space on both sides, and no phrase spans two fields."""
    return "|".join(f" {_fold(field)} " for field in fields)


def condition(query: str, grammar: Grammar) -> Q:
    """Returns a filter on `IndexedTask`, for web-search syntax: all the words, "a phrase", `or`, and -excluded."""
    alternatives: list[list[re.Match[str]]] = [[]]
    terms = [term for term in _TERM.finditer(query) if _fold(term[0])]
    for term in terms:
        if term[0].lower() == "or" and alternatives[-1] and term is not terms[-1]:
            alternatives.append([])
        else:
            alternatives[-1].append(term)
    if not terms:
        return Q(Contains(Concat("title", Value(" "), "note", output_field=TextField()), query))
    return reduce(or_, (_all_of(alternative, grammar) for alternative in alternatives))


def _all_of(terms: list[re.Match[str]], grammar: Grammar) -> Q:
    wanted = [term for term in terms if not term["negated"]]
    conditions = [reduce(or_, (_has(term, grammar) for term in wanted))] if wanted else []
    if len(wanted) > 1:  # Beside other words, a stop word such as "the" may be missing.
        conditions += [_has(term, grammar) | _is_stop_word(_fold(term[0])) for term in wanted]
    return Q(*conditions, *(~_has(term, grammar) for term in terms if term["negated"]))


def _has(term: re.Match[str], grammar: Grammar) -> Q:
    """A ref, a phrase or an excluded word must match whole. Any other word also matches as a prefix."""
    text = term["phrase"] or term["word"]
    words = _fold(text)
    if ref := _as_ref(text, grammar):
        return Q(words__contains=f" {_fold(ref)} ") | Q(words__contains=f" {words} ")
    if _UNSPACED_SCRIPT.search(words):
        return Q(words__contains=words)
    whole = term["phrase"] or term["negated"]
    return Q(words__contains=f" {words} " if whole else f" {words}") | Q(stems=_stems(words))


def _is_stop_word(words: str) -> Q:
    return Q(Exact(Func(_stems(words), function="numnode", output_field=IntegerField()), 0))


def _stems(words: str) -> SearchQuery:
    return SearchQuery(words, config="english", search_type="phrase")


def _as_ref(text: str, grammar: Grammar) -> str | None:
    try:
        return str(grammar.tidy(text if "/" in text else text.upper()))
    except BadRef:
        return None


def _fold(text: str) -> str:
    """Returns the text's words in lower case, without accents or punctuation, joined by single spaces."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", plain)))
