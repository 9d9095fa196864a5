from typing import Any

from django.db import migrations

from compass.core.tenancy import tenant_scope
from forge.models.access import ServiceField


def fill_in(apps: Any, schema_editor: Any) -> None:
    """Until now, a name without a slash was a Linear team."""
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            apps.get_model("mirroring", "Mirror").objects.exclude(ref__contains="/").update(service="linear")


class Migration(migrations.Migration):
    dependencies = [("mirroring", "0001_initial")]

    operations = [
        migrations.AddField(
            "mirror", "service", ServiceField(guess_from="ref", default="github"), preserve_default=False
        ),
        migrations.RunPython(fill_in, migrations.RunPython.noop),
    ]
