from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.timesince import timesince

from compass.accounts.models import Account
from compass.core.admin import M, ServiceAdmin
from forge import sweeps, webhooks
from forge.models import AuditEntry, Connection, Grant, HealthTracked, Issue, PullRequest, Service, Subscription
from forge.providers import registry
from forge.schemas import ConnectionChange, NewGrant, NewSubscription
from forge.services import access

HEALTH_FIELDS = ["last_success_at", "last_error_at", "last_error"]


def health(watched: HealthTracked) -> str:
    success = f"{timesince(watched.last_success_at)} ago" if watched.last_success_at else "never"
    if watched.is_failing:
        return f"Failing: {watched.last_error} Last success: {success}."
    return f"Working. Last success: {success}." if watched.last_success_at else "Not read yet."


class SecretArea(forms.Textarea):
    """Has room for a private key, and never sends what was typed back to the browser."""

    def format_value(self, value: Any) -> None:
        return None


class ConnectionForm(forms.ModelForm[Connection]):
    """Its secret fields have names of their own, so that the form neither reads nor writes the encrypted ones."""

    new_secret = forms.CharField(
        label="Secret",
        required=False,
        widget=SecretArea({"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
        help_text="A token or API key. With an id above: the App's private key, or the client secret. "
        "It is never shown again; leave this empty to keep it. Settings > Connections tries one before saving it.",
    )
    new_webhook_secret = forms.CharField(
        label="Webhook secret",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Leave this empty to keep it.",
    )
    refuse_webhooks = forms.BooleanField(required=False, help_text="Forgets the webhook secret.")


@admin.register(Connection)
class ConnectionAdmin(ServiceAdmin[Connection]):
    form = ConnectionForm
    list_display = ["__str__", "api_url", "state", "last_webhook_at"]

    def get_fields(self, request: HttpRequest, obj: Connection | None = None) -> list[Any]:
        if obj is None:
            return ["service", "client_id", "new_secret", "new_webhook_secret"]
        editable = ["client_id", "new_secret"] if registry.PROVIDERS[obj.service].app_variables else ["new_secret"]
        if obj.service in registry.forges():
            editable += ["webhook_address", "new_webhook_secret", "refuse_webhooks", "last_webhook_at"]
        return ["service", "api_url", *editable, *HEALTH_FIELDS]

    def get_readonly_fields(self, request: HttpRequest, obj: Connection | None = None) -> list[str]:
        """An admin who could change the address could have the stored secret sent to a server of their own."""
        return ["service", "api_url", "webhook_address", "last_webhook_at", *HEALTH_FIELDS] if obj else []

    @admin.display(description="health")
    def state(self, connection: Connection) -> str:
        """Also names failing subscriptions, since any one success marks the connection as working."""
        failing = [
            str(each) for each in Subscription.objects.all() if each.service == connection.service and each.is_failing
        ]
        return health(connection) + (f" Not fresh: {', '.join(failing)}." if failing else "")

    def webhook_address(self, connection: Connection) -> str:
        address = webhooks.address(connection, connection.tenant)
        return address if connection.webhook_secret else f"{address} (refused until there is a webhook secret)"

    def save_model(self, request: HttpRequest, obj: Connection, form: Any, change: bool) -> None:
        typed = form.cleaned_data
        fields = {
            "service": obj.service,
            "client_id": obj.client_id,
            "secret": typed["new_secret"] or None,
            "webhook_secret": "" if typed["refuse_webhooks"] else typed["new_webhook_secret"] or None,
        }
        obj.pk = access.connect(ConnectionChange.parse(fields), new=not change).pk


class OnAForgeAdmin(ServiceAdmin[M]):
    """For a model with a `ServiceField`. It offers only forges, and lets the choice be left to the registry."""

    def formfield_for_choice_field(self, db_field: Any, request: HttpRequest, **named: Any) -> Any:
        if db_field.name == "service":
            forges = [(service, Service(service).label) for service in registry.forges()]
            named["choices"] = [("", "The one that the name is on"), *forges]
        return super().formfield_for_choice_field(db_field, request, **named)


@admin.register(Subscription)
class SubscriptionAdmin(OnAForgeAdmin[Subscription]):
    list_display = ["repo", "service", health, "next_sweep_at"]
    search_fields = ["repo"]
    ordering = ["repo"]
    actions = ["sweep_now"]

    def get_readonly_fields(self, request: HttpRequest, obj: Subscription | None = None) -> list[str]:
        return ["repo", "service", "next_sweep_at", *HEALTH_FIELDS] if obj else []

    def save_model(self, request: HttpRequest, obj: Subscription, form: Any, change: bool) -> None:
        if not change:
            subscription = access.subscribe(NewSubscription.parse({"repo": obj.repo, "service": obj.service or None}))
            obj.pk, obj.repo = subscription.pk, subscription.repo

    def delete_model(self, request: HttpRequest, obj: Subscription) -> None:
        access.unsubscribe(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Subscription]) -> None:
        for subscription in queryset:
            access.unsubscribe(subscription)

    @admin.action(description="Sweep the selected subscriptions now")
    def sweep_now(self, request: HttpRequest, selected: QuerySet[Subscription]) -> None:
        sweeps.hurry(list(selected.values_list("pk", flat=True)))
        self.message_user(request, "A full pass starts within ten seconds.")


@admin.register(Grant)
class GrantAdmin(OnAForgeAdmin[Grant]):
    list_display = ["scope", "service", "account", "level"]
    list_filter = ["level"]
    list_select_related = ["account"]
    search_fields = ["scope", "account__handle"]
    ordering = ["scope", "account__handle"]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **named: Any) -> Any:
        return super().formfield_for_foreignkey(db_field, request, queryset=Account.objects.order_by("handle"), **named)

    def save_model(self, request: HttpRequest, obj: Grant, form: Any, change: bool) -> None:
        new = NewGrant.parse({"scope": obj.scope, "level": obj.level, "service": obj.service or None})
        grant = access.grant(obj.account, new, replacing=obj if change else None)
        obj.pk, obj.scope = grant.pk, grant.scope


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "account", "tool", "target", "outcome", "detail"]
    list_filter = ["outcome", "tool"]
    list_select_related = ["account"]
    search_fields = ["account__handle", "target"]
    ordering = ["-at"]
    show_full_result_count = False


class RowAdmin(ReadOnlyAdmin):
    """Read-only, because these rows are copies of what the forge holds."""

    search_fields = ["ref", "title"]
    ordering = ["-updated_at"]


@admin.register(PullRequest)
class PullRequestAdmin(RowAdmin):
    list_display = ["ref", "title", "gate", "gate_reason", "observed_at"]
    list_filter = ["gate", "repo"]


@admin.register(Issue)
class IssueAdmin(RowAdmin):
    list_display = ["ref", "title", "issue_state", "tracker_status", "observed_at"]
    list_filter = ["issue_state", "repo"]
