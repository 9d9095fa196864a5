import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import compass.core.models
import forge.models.access
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("forge", "0006_events"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ForgeIdentity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("service", forge.models.access.ServiceField(guess_from="repo")),
                ("api_url", models.TextField()),
                ("login", models.TextField()),
                ("token", models.TextField()),
                ("checked_at", models.DateTimeField()),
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
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="forge_identities",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "forge identities",
                "constraints": [models.UniqueConstraint(fields=("user", "service"), name="forge_identity_once")],
            },
        ),
        IsolateTenants(),
    ]
