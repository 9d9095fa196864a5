from django.urls import path

from compass.ops import health

urlpatterns = [path("readyz", health.ready)]
