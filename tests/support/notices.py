from collections import namedtuple

from compass.comms import notices
from compass.core.tenancy import tenant_scope

News = namedtuple("News", "headline text")


def told(agent):
    """Delivers the agent's notices, and returns Compass's own line apart from the fenced text."""
    with tenant_scope(agent.tenant_id):
        if (delivery := notices.undelivered(agent)) is None:
            return News("", "")
        notices.mark_delivered(agent, delivery.ids)
    headline, _, text = delivery.text.partition("\n")
    return News(headline.removeprefix("News for you: ").removesuffix("."), text)
