"""Full-text search over tasks. Text and query are folded in the same way, so punctuation never matters."""

import re
import unicodedata
from collections.abc import Callable

from compass.refs import BadRef, Grammar

Bind = Callable[[object], str]
"""Takes a value for the query's parameters, and gives its placeholder."""

_ACCENT = re.compile("[\u0300-\u036f\ufe0f]")
_WORD = re.compile(r"[^\W_]+|[\u2600-\u27bf\U0001f300-\U0001faff]")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")
_TERM = re.compile(r'(?P<negated>-(?!-))?(?:["“„](?P<phrase>[^"“”]*)["“”]?|(?P<word>\S+))')


def searchable(*fields: str) -> str:
    """Each word has a space on both sides. No phrase runs from one field into the next."""
    return "|".join(f" {_fold(field)} " for field in fields)


def matching(query: str, grammar: Grammar, bind: Bind) -> str:
    """An SQL condition on `task`, for web-search syntax: all of the words, "a phrase", `or`, and -word to exclude."""
    alternatives: list[list[re.Match[str]]] = [[]]
    terms = [term for term in _TERM.finditer(query) if _fold(term[0])]
    for term in terms:
        if term[0].lower() == "or" and alternatives[-1] and term is not terms[-1]:
            alternatives.append([])
        else:
            alternatives[-1].append(term)
    if not terms:
        return f"strpos(concat(task.title, ' ', task.note), {bind(query)}) > 0"
    return f"({' OR '.join(_all_of(alternative, grammar, bind) for alternative in alternatives)})"


def _all_of(terms: list[re.Match[str]], grammar: Grammar, bind: Bind) -> str:
    wanted = {_found(term, grammar, bind): _fold(term[0]) for term in terms if not term["negated"]}
    conditions = [f"({' OR '.join(wanted)})"] if wanted else []
    if len(wanted) > 1:  # Beside other words, one like "the" may be missing.
        conditions += [f"({found} OR numnode({_stems(words, bind)}) = 0)" for found, words in wanted.items()]
    return " AND ".join([*conditions, *(f"NOT {_found(term, grammar, bind)}" for term in terms if term["negated"])])


def _found(term: re.Match[str], grammar: Grammar, bind: Bind) -> str:
    def holds(piece: str) -> str:
        return f"strpos(task.words, {bind(piece)}) > 0"

    text = term["phrase"] or term["word"]
    words = _fold(text)
    if ref := _as_ref(text, grammar):
        return f"({holds(f' {_fold(ref)} ')} OR {holds(f' {words} ')})"
    if _UNSPACED_SCRIPT.search(words):
        return f"({holds(words)})"
    whole = term["phrase"] or term["negated"]
    return f"({holds(f' {words} ' if whole else f' {words}')} OR task.stems @@ {_stems(words, bind)})"


def _stems(words: str, bind: Bind) -> str:
    return f"(SELECT phraseto_tsquery('english', {bind(words)}))"  # As a subquery it is worked out once, not by row.


def _as_ref(text: str, grammar: Grammar) -> str | None:
    try:
        return str(grammar.tidy(text if "/" in text else text.upper()))
    except BadRef:
        return None


def _fold(text: str) -> str:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", plain)))
