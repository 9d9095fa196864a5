from django.urls import path

from compass.ops import health, metrics

urlpatterns = [path("healthz", health.alive), path("readyz", health.ready), path("metrics", metrics.scrape)]
