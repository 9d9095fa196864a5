"""The pages' addresses. Link to one by its name, such as `web:fleet`, with `reverse()` or `{% url %}`."""

from django.contrib.auth.views import LogoutView
from django.templatetags.static import static
from django.urls import include, path
from django.views.generic import RedirectView

from compass.accounts.sessions import signed_in
from compass.web.views import (
    agent,
    approvals,
    asks,
    away,
    bridge,
    channels,
    connect,
    cost,
    fleet,
    hand_over,
    history,
    inbox,
    inbox_actions,
    mirrors,
    my_agents,
    my_tokens,
    notifications,
    people,
    pull_request,
    reviews,
    search,
    settings,
    sign_in,
    sign_in_methods,
    teammates,
)

_PULL_REQUEST = "pull-requests/<str:owner>/<str:name>/<int:number>"

_pages = [
    path("sign-in", sign_in.with_password, name="sign_in"),
    path("sign-in/<str:key>", sign_in.with_link, name="sign_in_link"),
    path("sign-out", signed_in(LogoutView.as_view()), name="sign_out"),
    path("", inbox.inbox, name="inbox"),
    path("connect", connect.connect, name="connect"),
    path("fleet", fleet.fleet, name="fleet"),
    path("agents/<str:handle>", agent.agent_detail, name="agent"),
    path("bridge", bridge.pull_requests, name="bridge"),
    path("bridge/issues", bridge.issues, name="bridge_issues"),
    path(_PULL_REQUEST, pull_request.pull_request, name="pull_request"),
    path(f"{_PULL_REQUEST}/diff", pull_request.diff, name="pull_request_diff"),
    path(f"{_PULL_REQUEST}/discussion", pull_request.discussion, name="pull_request_discussion"),
    path(f"{_PULL_REQUEST}/log", pull_request.log, name="pull_request_log"),
    path(f"{_PULL_REQUEST}/news", pull_request.news, name="pull_request_news"),
    path(f"{_PULL_REQUEST}/merge", pull_request.merge_form, name="pull_request_merge"),
    path("channels", channels.channel_list, name="channels"),
    path("channels/<str:name>", channels.channel_detail, name="channel"),
    path("channels/<str:name>/topics", channels.topic_list, name="topics"),
    path("messages/<int:message_id>", channels.message_permalink, name="message"),
    path("history", history.history, name="history"),
    path("history/spent", away.spending, name="spent"),
    path("attendance", away.attend, name="attend"),
    path("search", search.results, name="search"),
    path("settings", settings.show_section, name="settings"),
    path("settings/<str:section>", settings.show_section, name="settings"),
]

_actions = [
    path("inbox/reply", inbox_actions.reply, name="reply_to_item"),
    path("inbox/snooze", inbox_actions.snooze, name="snooze_items"),
    path("inbox/dismiss", inbox_actions.dismiss, name="dismiss_items"),
    path("inbox/put-summary-away", away.put_away, name="put_summary_away"),
    path("inbox/restore", inbox_actions.restore, name="restore_items"),
    path("channels", channels.create_channel, name="create_channel"),
    path("channels/<str:name>/members", channels.change_members, name="change_members"),
    path("channels/<str:name>/post", channels.post_message, name="post_message"),
    path("asks/<int:ask_id>/answer", asks.answer_ask, name="answer_ask"),
    path("asks/<int:ask_id>/withdraw", asks.withdraw_ask, name="withdraw_ask"),
    path("approvals/<int:approval_id>/decide", approvals.decide, name="decide"),
    path("away", approvals.set_away, name="set_away"),
    path("mirrors", mirrors.create_mirror, name="create_mirror"),
    path("mirrors/<uuid:mirror_id>/retry", mirrors.retry_mirror, name="retry_mirror"),
    path("mirrors/<uuid:mirror_id>/update", mirrors.update_mirror, name="update_mirror"),
    path("mirrors/<uuid:mirror_id>/move", mirrors.move_mirror, name="move_mirror"),
    path("mirrors/<uuid:mirror_id>/cancel", mirrors.cancel_mirror, name="cancel_mirror"),
    path("mirror-mode", mirrors.set_mirror_mode, name="set_mirror_mode"),
    path("agents", my_agents.create_agent, name="create_agent"),
    path("agents/<str:handle>", my_agents.change_agent, name="change_agent"),
    path("agents/<str:handle>/hand-over", hand_over.hand_over_work, name="hand_over"),
    path("budget", cost.set_budget, name="set_budget"),
    path("teammates", teammates.add_teammates, name="add_teammates"),
    path("teammates/<str:handle>/remove", teammates.remove_teammate, name="remove_teammate"),
    path("fleet/retire", fleet.retire_agents, name="retire_agents"),
    path("fleet/parent", fleet.set_parent, name="set_parent"),
    path("tokens", my_tokens.create_token, name="create_token"),
    path("tokens/<int:token_id>/revoke", my_tokens.revoke_token, name="revoke_token"),
    path("destinations", notifications.add_destination, name="add_destination"),
    path("destinations/<int:destination_id>", notifications.change_destination, name="change_destination"),
    path(f"{_PULL_REQUEST}/review", reviews.review, name="review_pull_request"),
    path(f"{_PULL_REQUEST}/merge", reviews.merge, name="merge_pull_request"),
    path("forge-identities/<str:service>", reviews.change_forge_identity, name="change_forge_identity"),
    path("people", people.invite, name="invite"),
    path("people/<str:handle>", people.change_person, name="change_person"),
    path("people/<str:handle>/invitation", people.change_invitation, name="change_invitation"),
    path("password", sign_in_methods.set_password, name="set_password"),
]

app_name = "web"
urlpatterns = [
    *_pages,
    path("do/", include(_actions)),
    path("admin", RedirectView.as_view(pattern_name="admin:index")),
    path("favicon.ico", RedirectView.as_view(url=static("compass/icon.svg"))),  # The admin's pages name no icon.
]
