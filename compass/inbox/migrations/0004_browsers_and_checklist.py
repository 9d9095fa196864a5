import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import compass.core.models
from compass.core.isolation import IsolateTenants
from compass.core.tenancy import tenant_scope


def close_checklists(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Whoever has an agent that has worked is past their first run."""
    closed = apps.get_model("inbox", "ClosedChecklist")
    worked = apps.get_model("accounts", "Account").objects.exclude(owner=None).exclude(last_seen_at=None)
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            owners = worked.filter(tenant=tenant_id).values_list("owner", flat=True).distinct()
            closed.objects.bulk_create(closed(user_id=owner) for owner in owners)
            schema_editor.connection.check_constraints()  # A table with checks pending cannot be given its keys.


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("inbox", "0003_item_state"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="destination",
            name="busy_until",
            field=models.DateTimeField(
                db_default=django.db.models.functions.datetime.Now(), default=django.utils.timezone.now
            ),
        ),
        migrations.AddField(
            model_name="destination",
            name="endpoint_digest",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="destination",
            name="muted_kinds",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="destination",
            name="quiet_hours_end",
            field=models.TimeField(null=True),
        ),
        migrations.AddField(
            model_name="destination",
            name="quiet_hours_start",
            field=models.TimeField(null=True),
        ),
        migrations.AddField(
            model_name="destination",
            name="session_key",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="destination",
            name="time_zone",
            field=models.TextField(db_default="UTC", default="UTC"),
        ),
        migrations.CreateModel(
            name="ClosedChecklist",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "tenant",
                    models.ForeignKey(
                        db_default=compass.core.models.CurrentTenant(),
                        db_index=False,
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.tenant",
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        IsolateTenants(),
        migrations.RunPython(close_checklists, migrations.RunPython.noop),
    ]
