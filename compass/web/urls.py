from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.generic import RedirectView

from compass.accounts.sessions import signed_in
from compass.web import agent, bridge, channels, connect, fleet, inbox, messages, mirrors, search, settings, sign_in

urlpatterns = [
    path("sign-in", sign_in.page),
    path("sign-in/<str:key>", sign_in.by_link),
    path("sign-out", signed_in(LogoutView.as_view())),
    path("", inbox.page),
    path("connect", connect.page),
    path("fleet", fleet.page),
    path("agents/<str:handle>", agent.page),
    path("bridge", bridge.pull_requests),
    path("bridge/issues", bridge.issues),
    path("channels", channels.index),
    path("channels/<str:name>", channels.page),
    path("messages/<int:message_id>", channels.at_message),
    path("search", search.results),
    path("settings", settings.page),
    path("settings/<str:section>", settings.page),
    path("admin", RedirectView.as_view(url="/admin/")),
    path("favicon.ico", RedirectView.as_view(url="/static/compass/icon.svg")),  # For the admin, which names none.
    path("do/channels", channels.create),
    path("do/channels/<str:name>/members", channels.change_members),
    path("do/channels/<str:name>/post", channels.post),
    path("do/asks/<int:ask_id>/answer", messages.answer),
    path("do/asks/<int:ask_id>/withdraw", messages.withdraw),
    path("do/mirrors", mirrors.create),
    path("do/mirrors/<uuid:mirror_id>/retry", mirrors.retry),
    path("do/mirror-mode", mirrors.set_mode),
    path("do/agents", settings.create_agent),
    path("do/agents/<str:handle>", settings.change_agent),
    path("do/tokens", settings.create_token),
    path("do/tokens/<int:token_id>/revoke", settings.revoke_token),
    path("do/destinations", settings.add_destination),
    path("do/destinations/<int:destination_id>", settings.change_destination),
    path("do/password", settings.set_password),
]
