from typing import Any

from django.db import migrations, models

from compass.core.tenancy import tenant_scope
from forge.models.access import ServiceField

NAME_COLUMNS = {"subscription": "repo", "grant": "scope", "pullrequest": "repo", "issue": "repo", "intent": "repo"}
UNIQUE = [
    ("grant", "grant_scope", ("account", "scope", "service")),
    ("pullrequest", "pull_request_forge_id", ("tenant", "forge_id", "service")),
    ("issue", "issue_forge_id", ("tenant", "forge_id", "service")),
]


def fill_in(apps: Any, schema_editor: Any) -> None:
    """Until now, a name without a slash was a Linear team."""
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            for model, column in NAME_COLUMNS.items():
                apps.get_model("forge", model).objects.exclude(**{f"{column}__contains": "/"}).update(service="linear")


class Migration(migrations.Migration):
    dependencies = [("forge", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Hint", "forge_hint"),
        migrations.RenameModel("Hint", "PendingRefresh"),
        *(
            migrations.AddField(
                model, "service", ServiceField(guess_from=column, default="github"), preserve_default=False
            )
            for model, column in NAME_COLUMNS.items()
        ),
        *(migrations.RemoveConstraint(model, name) for model, name, _ in UNIQUE),
        *(
            migrations.AddConstraint(model, models.UniqueConstraint(fields=fields, name=name))
            for model, name, fields in UNIQUE
        ),
        migrations.RunPython(fill_in, migrations.RunPython.noop),
    ]
