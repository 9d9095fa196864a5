from django.urls import path

from compass.mcp import views

urlpatterns = [path("mcp", views.mcp, name="mcp"), path("mcp/", views.mcp)]
