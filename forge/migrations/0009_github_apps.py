import django.db.models.deletion
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("forge", "0008_seeded_addresses"),
    ]

    operations = [
        migrations.AddField(
            model_name="forgeidentity",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="forgeidentity",
            name="refresh_token",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="forgeidentity",
            name="renewing_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.CreateModel(
            name="GitHubApp",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("api_url", models.TextField()),
                ("app_id", models.TextField()),
                ("name", models.TextField()),
                ("path", models.TextField()),
                ("client_id", models.TextField()),
                ("client_secret", models.TextField()),
                ("private_key", models.TextField(blank=True)),
                ("webhook_secret", models.TextField(blank=True)),
                ("obstacle", models.TextField(blank=True)),
                ("installed", models.BooleanField(default=False)),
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
            options={
                "verbose_name": "GitHub App",
            },
        ),
        migrations.AddField(
            model_name="forgeidentity",
            name="app",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="forge.githubapp",
            ),
        ),
        migrations.AddConstraint(
            model_name="githubapp",
            constraint=models.UniqueConstraint(fields=("tenant", "api_url", "app_id"), name="github_app_once"),
        ),
        IsolateTenants(),
    ]
