"""Trunk's credentials. It is a merge queue and not a forge, so its client is in `merge_queue.providers.trunk`."""

from forge.models import Service
from forge.providers.base import Provider


class TrunkProvider(Provider):
    service = Service.TRUNK
    public_api_url = "https://api.trunk.io/v1"
    token_variable = "COMPASS_TRUNK_TOKEN"
