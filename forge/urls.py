from functools import partial

from forge import webhooks
from forge.providers import registry
from forge.sync.webhooks import handle

urlpatterns = [webhooks.route(service, partial(handle, host)) for service, host in registry.code_hosts().items()]
