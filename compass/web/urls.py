from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.generic import RedirectView

from compass.accounts.doors.sessions import signed_in
from compass.web import agent, fleet, sign_in

urlpatterns = [
    path("", RedirectView.as_view(url="/fleet")),
    path("sign-in", sign_in.page),
    path("sign-in/<str:key>", sign_in.by_link),
    path("sign-out", signed_in(LogoutView.as_view())),
    path("fleet", fleet.page),
    path("agents/<str:handle>", agent.page),
    path("admin", RedirectView.as_view(url="/admin/")),
]
