from django.urls import path

from forge.github import webhooks

urlpatterns = [path("webhooks/github/<slug:tenant>", webhooks.receive)]
