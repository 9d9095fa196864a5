"""Adds what is new in a conversation's record to the ledger. Where it cannot tell, it counts too little."""

from __future__ import annotations

import time
from bisect import bisect_left
from pathlib import Path

from compass.agent.usage.ledger import Conversation, Ledger
from compass.agent.usage.lines import Bookmark
from compass.agent.usage.records import CONTEXT_STEPS, TIERS, Reader, Request, Summary, Tokens, model_name

Sums = dict[str, Tokens]
_LATEST = 2**32  # A later time is in another unit than seconds.


class Count:
    """One read of one conversation, inside `Ledger.writing`."""

    def __init__(self, ledger: Ledger, reader: Reader, conversation: Conversation) -> None:
        self.ledger, self.reader, self.conversation = ledger, reader, conversation
        self.forgotten_until = ledger.forget_old()
        self.summary: Summary | None = None

    def read(self, session_id: str) -> None:
        transcript, earlier = Path(self.conversation.transcript), self.ledger.bookmarks(self.conversation)
        files = [transcript, *self.reader.subagent_files(transcript, session_id)]
        bookmarks = {str(file): self._read(file, session_id, earlier.get(str(file), Bookmark())) for file in files}
        self.ledger.save_bookmarks(self.conversation, bookmarks)
        if self.summary:
            self._add_unlisted(self.summary)

    def _read(self, file: Path, session_id: str, bookmark: Bookmark) -> Bookmark:
        bookmark.error = ""
        try:
            for entry in self.reader.entries(file, session_id, bookmark):
                try:
                    self._take(self.reader.usage_in(entry))
                except (LookupError, TypeError, ValueError, AttributeError):
                    bookmark.skipped += 1
        except OSError as error:
            bookmark.error = error.strerror or str(error)
        return bookmark

    def _take(self, usage: Request | Summary | None) -> None:
        if isinstance(usage, Summary):
            self.summary = usage
        elif usage:
            tokens, model = usage.tokens.checked(), model_name(usage.model)
            if not 0 < usage.at < _LATEST:
                raise ValueError("That is not a time.")
            self.conversation.recognised = True
            if usage.at <= self.forgotten_until:
                return
            if any(new := self.ledger.uncounted(self.conversation, usage.id, tokens)):
                context = CONTEXT_STEPS[max(0, bisect_left(CONTEXT_STEPS, tokens.prompt) - 1)]
                self._add(usage.at, model, context, str(usage.tier) if usage.tier in TIERS else "", new)

    def _add(self, at: float, model: str, context: int, tier: str, tokens: Tokens) -> None:
        self.ledger.add(self.conversation, at, model, context, tier, tokens)
        family = self.reader.family(model)
        self.conversation.counted = _plus(self.conversation.counted, {family: tokens})
        self.conversation.names[family] = model

    def _add_unlisted(self, summary: Summary) -> None:
        """Counts what the harness's own sums have beyond the listed requests, such as the call for a compaction."""
        conversation = self.conversation
        if conversation.lineage not in ("", summary.lineage):  # The harness has started its sums afresh.
            conversation.inherited = None
        own = _minus(summary.by_model, conversation.counted)
        if own is None:  # As after a crash, whose run is missing from the sums.
            return
        # A fork starts from the sums of a relative. So might a cleared conversation, though it is known to be new.
        relatives = [each for each in self.ledger.of_lineage(summary.lineage) if each.id != conversation.id]
        if conversation.inherited is None or (relatives and not conversation.lineage):
            starts = [_plus(each.inherited or {}, each.counted) for each in relatives]
            possible = [start for start in starts if _minus(own, start) is not None]
            conversation.inherited = max(possible, key=lambda sums: sum(map(sum, sums.values())), default=own)
        conversation.lineage = summary.lineage
        for family, tokens in (_minus(own, conversation.inherited) or {}).items():
            if any(tokens):
                self._add(time.time(), conversation.names.get(family, family), 0, "", tokens)


def _plus(one: Sums, other: Sums) -> Sums:
    return {**one, **{model: one.get(model, Tokens()).plus(tokens) for model, tokens in other.items()}}


def _minus(whole: Sums, part: Sums) -> Sums | None:
    """None unless all of `part` is in `whole`."""
    if any(any(tokens.beyond(whole.get(model, Tokens()))) for model, tokens in part.items()):
        return None
    return {model: tokens.beyond(part.get(model, Tokens())) for model, tokens in whole.items()}
