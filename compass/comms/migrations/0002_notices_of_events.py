import django.db.models.functions.datetime
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import compass.comms.models
from compass.core.tenancy import tenant_scope


def set_causes(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    notices = apps.get_model("comms", "Notice").objects
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            of_messages = notices.filter(tenant=tenant_id, message__isnull=False)
            of_messages.filter(message__author__owner=None).update(cause="person")
            of_messages.filter(message__author__owner__isnull=False).update(cause="agent")


class Migration(migrations.Migration):
    dependencies = [
        ("comms", "0001_initial"),
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="notice",
            name="notice_has_one_subject",
        ),
        migrations.AddField(
            model_name="notice",
            name="author",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="notice",
            name="cause",
            field=models.TextField(
                choices=[("person", "person"), ("agent", "agent"), ("forge", "forge")], db_default="forge"
            ),
        ),
        migrations.AddField(
            model_name="notice",
            name="created_at",
            field=models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
        ),
        migrations.AddField(
            model_name="notice",
            name="key",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="notice",
            name="sentence",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="notice",
            name="text",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AlterField(
            model_name="notice",
            name="kind",
            field=models.TextField(choices=compass.comms.models.notice_kinds),
        ),
        migrations.AddConstraint(
            model_name="notice",
            constraint=models.CheckConstraint(
                condition=models.Q(("message", None), ("ref", ""), ("sentence", ""), _negated=True),
                name="notice_has_a_subject",
            ),
        ),
        migrations.RunPython(set_causes, migrations.RunPython.noop),
    ]
