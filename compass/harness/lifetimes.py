from datetime import timedelta

from django.db.models import Q

from compass.core.lifetimes import Lifetime, register
from compass.harness.models import Conversation


@register
class Conversations(Lifetime):
    model = Conversation
    since = "last_heard_at"
    among = Q(live=False)
    kept_for = timedelta(days=30)
