from forge import webhooks
from forge.models import Service
from linear_ingest.webhooks import handle

urlpatterns = [webhooks.route(Service.LINEAR, handle)]
