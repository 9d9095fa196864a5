from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from compass.accounts import owners, services, tokens
from compass.accounts.models import Account, Agent, Token, User
from compass.accounts.schemas import AgentChange, NewAgent, NewUser
from compass.core.admin import ServiceAdmin

admin.site.unregister(Group)


class AccountForm(forms.ModelForm[Account]):
    retired = forms.BooleanField(required=False, help_text="Revokes its tokens and hides it. Its work is kept.")

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.initial["retired"] = self.instance.retired_at is not None
        if self.instance.pk and "owner" in self.fields:
            self.fields["owner"].required = False
            self.fields[
                "owner"
            ].help_text = (
                "A change revokes its tokens. The new owner reads its home channel, and it runs under their grants."
            )


class AccountAdmin(ServiceAdmin[Account]):
    form = AccountForm
    search_fields = ["handle", "display_name"]
    ordering = ["handle"]
    list_filter = [("retired_at", admin.EmptyFieldListFilter)]
    fixed_fields = ["handle"]
    changing_fields: list[str]

    def get_fields(self, request: HttpRequest, obj: Account | None = None) -> list[Any]:
        return [*self.fixed_fields, *self.changing_fields, *(["retired"] if obj else [])]

    def get_readonly_fields(self, request: HttpRequest, obj: Account | None = None) -> list[str]:
        return self.fixed_fields if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Account | None = None) -> bool:
        return False


@admin.register(User)
class UserAdmin(AccountAdmin):
    list_display = ["handle", "display_name", "is_admin", "last_login", "retired_at"]
    changing_fields = ["display_name", "is_admin"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Account]:
        return super().get_queryset(request).filter(owner=None)

    def save_model(self, request: HttpRequest, obj: Account, form: Any, change: bool) -> None:
        new = NewUser.parse({"handle": obj.handle, "display_name": obj.display_name, "admin": obj.is_admin})
        if change:
            services.change_user(obj, new, retired=form.cleaned_data["retired"])
        else:
            user = services.create_user(new)
            obj.pk, obj.handle = user.pk, user.handle
            self.message_user(request, _shown_once(f"The sign-in link of @{user}", tokens.sign_in_link(user)))


@admin.register(Agent)
class AgentAdmin(AccountAdmin):
    list_display = ["handle", "display_name", "owner", "parent", "last_seen_at", "retired_at"]
    list_select_related = ["owner", "parent"]
    changing_fields = ["owner", "display_name", "parent"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Account]:
        return super().get_queryset(request).exclude(owner=None)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **named: Any) -> Any:
        choices = Account.objects.filter(owner__isnull=db_field.name == "owner").order_by("handle")
        return super().formfield_for_foreignkey(db_field, request, queryset=choices, **named)

    def save_model(self, request: HttpRequest, obj: Account, form: Any, change: bool) -> None:
        fields = {"display_name": obj.display_name, "parent": obj.parent.handle if obj.parent else ""}
        if change:
            if "owner" in form.changed_data and obj.owner is not None:
                owners.change_owner(cast("Account", request.user), obj, obj.owner.handle)
                if "parent" not in form.changed_data:
                    del fields["parent"]  # It stays with the old owner.
            services.change_agent(obj, AgentChange.parse({**fields, "retired": form.cleaned_data["retired"]}))
        else:
            agent = services.create_agent(form.cleaned_data["owner"], NewAgent.parse({**fields, "handle": obj.handle}))
            obj.pk, obj.handle = agent.pk, agent.handle
            self.message_user(request, _shown_once(f"The token of @{agent}", tokens.issue(agent)))


@admin.register(Token)
class TokenAdmin(ServiceAdmin[Token]):
    list_display = ["__str__", "account", "created_at", "expires_at", "revoked_at"]
    list_filter = ["kind", ("revoked_at", admin.EmptyFieldListFilter)]
    list_select_related = ["account"]
    search_fields = ["account__handle", "last_four"]
    fields = ["account", "kind"]
    actions = ["revoke"]

    def get_readonly_fields(self, request: HttpRequest, obj: Token | None = None) -> list[str]:
        return ["account", "kind"] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    def formfield_for_choice_field(self, db_field: Any, request: HttpRequest, **named: Any) -> Any:
        choices = [each for each in Token.Kind.choices if each[0] != Token.Kind.INVITATION]  # Settings makes those.
        return super().formfield_for_choice_field(db_field, request, choices=choices, **named)

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        if not change:
            is_link = obj.kind == Token.Kind.SIGN_IN
            secret = tokens.sign_in_link(obj.account) if is_link else tokens.issue(obj.account, Token.Kind(obj.kind))
            obj.pk, obj.last_four = obj.account.tokens.latest("pk").pk, secret[-4:]
            self.message_user(request, _shown_once(f"For @{obj.account}", secret))

    @admin.action(description="Revoke the selected tokens")
    def revoke(self, request: HttpRequest, selected: QuerySet[Token]) -> None:
        self.message_user(request, f"Revoked {tokens.revoke(selected)}.")


def _shown_once(what: str, secret: str) -> str:
    return format_html("{}, shown only now: <code>{}</code>", what, secret)
