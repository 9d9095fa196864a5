import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import compass.core.models
from compass.core.isolation import IsolateTenants
from compass.core.tenancy import tenant_scope


def keep_addresses(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Until now only the operator could give a connection an address."""
    connections, seeded = (apps.get_model("forge", name).objects for name in ("Connection", "SeededAddress"))
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            for api_url in set(connections.filter(tenant=tenant_id).values_list("api_url", flat=True)):
                seeded.create(tenant_id=tenant_id, api_url=api_url)


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial"), ("forge", "0007_forge_identity")]

    operations = [
        migrations.CreateModel(
            name="SeededAddress",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("api_url", models.TextField()),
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
            ],
            options={"constraints": [models.UniqueConstraint(fields=("tenant", "api_url"), name="seeded_address")]},
        ),
        IsolateTenants(),
        migrations.RunPython(keep_addresses, migrations.RunPython.noop),
    ]
