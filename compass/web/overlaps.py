"""The chip that marks an agent, a pull request or an issue that is in an overlap."""

from collections.abc import Collection, Mapping

from django.utils.safestring import SafeString

from boards.overlaps.telling import in_words
from compass.web import components


def chip(agent_ids: Collection[int], handles: Mapping[int, str], *, named: bool = True) -> SafeString:
    """Without `named`, only the tooltip says who."""
    if not agent_ids:
        return SafeString()
    others = sorted(handles[agent_id] for agent_id in agent_ids)
    text = f"overlaps @{others[0]}" if len(others) == 1 else f"overlaps {len(others)} agents"
    return components.chip("overlap", text if named else "", f"Overlap: {in_words(others, len(others))}")
