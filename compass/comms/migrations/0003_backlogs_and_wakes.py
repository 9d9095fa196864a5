import django.contrib.postgres.fields
import django.db.models.deletion
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models.functions import Concat

import compass.core.models
from compass.core.isolation import IsolateTenants
from compass.core.tenancy import tenant_scope


def name_the_gates(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A notice of a gate gets the key by which it is withdrawn, and words that stay true if the gate moves on."""
    rows = apps.get_model("comms", "Notice").objects
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            of_gates = rows.filter(tenant=tenant_id, sentence="").exclude(gate="")
            of_gates.update(
                key=models.F("gate"),
                sentence=Concat(models.Value("its gate became "), "gate", output_field=models.TextField()),
            )


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_teammates_and_direct_channels"),
        ("comms", "0002_notices_of_events"),
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="WakeStreak",
            fields=[
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="wake_streak",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "times",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.DateTimeField(), default=list, size=None
                    ),
                ),
                ("last_notice_id", models.BigIntegerField(null=True)),
                ("held_since", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="notice",
            name="count",
            field=models.IntegerField(db_default=1),
        ),
        migrations.AddField(
            model_name="notice",
            name="wakes",
            field=models.BooleanField(db_default=True),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(
                condition=models.Q(("ref", ""), _negated=True), fields=["tenant", "ref"], name="notice_by_ref"
            ),
        ),
        migrations.AddField(
            model_name="wakestreak",
            name="tenant",
            field=models.ForeignKey(
                db_default=compass.core.models.CurrentTenant(),
                db_index=False,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="core.tenant",
            ),
        ),
        IsolateTenants(),
        migrations.RunPython(name_the_gates, migrations.RunPython.noop),
    ]
