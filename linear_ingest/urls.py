from django.urls import path

from linear_ingest import webhooks

urlpatterns = [path("webhooks/linear/<slug:tenant>", webhooks.receive)]
