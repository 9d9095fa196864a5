from typing import Any

from django.db import migrations, models

from compass.core.tenancy import tenant_scope

CHECKS_STATES = ("none", "pending", "failure", "success", "unknown")


def forget_rules(apps: Any, schema_editor: Any) -> None:
    """The remembered rules list only checks, so they are read again."""
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            apps.get_model("forge", "BranchRules").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("forge", "0002_service_of_each_row")]

    operations = [
        migrations.AddField("pullrequest", "base_protected", models.BooleanField(default=False)),
        migrations.AddField("pullrequest", "reviews_satisfied", models.BooleanField(null=True)),
        migrations.AddField("pullrequest", "rules", models.JSONField(default=dict)),
        migrations.AddField("pullrequest", "unreadable", models.JSONField(default=dict)),
        migrations.AlterField(
            "pullrequest", "checks_state", models.TextField(choices=[(state, state) for state in CHECKS_STATES])
        ),
        migrations.RunPython(forget_rules, migrations.RunPython.noop),
    ]
