from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models
from django.db.models import F, Q

from compass.core.tenancy import tenant_scope


def fill_in(apps: Any, schema_editor: Any) -> None:
    """A comment that is behind is known to show its ask. What one of other messages shows was not recorded."""
    mirrors = apps.get_model("mirroring", "Mirror").objects
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            posted = mirrors.exclude(comment_id="")
            posted.exclude(ask=None).update(posted_message_ids=F("message_ids")[:1])
            posted.filter(posted_revision=F("revision")).update(posted_message_ids=F("message_ids"))
            mirrors.filter(state="failed").update(stuck_since=F("created_at"))


class Migration(migrations.Migration):
    dependencies = [("mirroring", "0002_mirror_service")]

    operations = [
        migrations.AddField("mirror", "cancelled", models.BooleanField(default=False, db_default=False)),
        migrations.AddField("mirror", "stuck_since", models.DateTimeField(null=True)),
        migrations.AddField(
            "mirror", "posted_message_ids", ArrayField(models.BigIntegerField(), default=list, db_default=[])
        ),
        migrations.AlterField(
            "mirror",
            "state",
            models.TextField(
                choices=[(state, state) for state in ("pending", "done", "failed", "refused", "cancelled")],
                default="pending",
            ),
        ),
        migrations.RemoveConstraint("mirror", "mirror_once"),
        migrations.AddConstraint(
            "mirror",
            models.UniqueConstraint(
                fields=["tenant", "source", "ref"], condition=Q(cancelled=False), name="mirror_once"
            ),
        ),
        migrations.AddIndex(
            "mirror",
            models.Index(fields=["tenant", "stuck_since"], condition=Q(stuck_since__isnull=False), name="mirror_stuck"),
        ),
        migrations.AddIndex(
            "mirror",
            models.Index(fields=["channel"], condition=Q(ask=None) & ~Q(state="cancelled"), name="mirror_on_no_ask"),
        ),
        migrations.RunPython(fill_in, migrations.RunPython.noop),
    ]
