from django.db.models import Q
from django.utils import timezone

from compass.accounts.models import Account
from compass.harness.models import Conversation
from compass.harness.schemas import ConversationOut, Harness

RECENT = 5


def recent_conversations(agent: Account) -> list[ConversationOut]:
    now = timezone.now()
    return [
        ConversationOut(
            harness=Harness(conversation.harness),
            session_id=conversation.session_id,
            state=conversation.progress.phase,
            last_heard_at=conversation.last_heard_at,
            silent_seconds=int((now - conversation.last_heard_at).total_seconds()),
        )
        for conversation in Conversation.objects.filter(agent=agent).order_by("-last_heard_at")[:RECENT]
    ]


def with_live_others(
    agent: Account, harness: Harness, session_id: str
) -> tuple[Conversation | None, list[Conversation]]:
    """A conversation, or None if it is new, and the agent's other live ones."""
    rows = list(Conversation.objects.filter(Q(live=True) | Q(harness=harness, session_id=session_id), agent=agent))
    wanted = next((row for row in rows if (row.harness, row.session_id) == (harness, session_id)), None)
    return wanted, [row for row in rows if row is not wanted]
