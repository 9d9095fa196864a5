import django.db.models.deletion
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("forge", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="MergeQueue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_success_at", models.DateTimeField(editable=False, null=True)),
                ("last_error_at", models.DateTimeField(editable=False, null=True)),
                ("last_error", models.TextField(blank=True, editable=False)),
                ("provider", models.TextField(choices=[("trunk", "trunk"), ("github", "github")])),
                ("branch", models.CharField(default="main", max_length=255)),
                (
                    "subscription",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="forge.subscription",
                        verbose_name="repository",
                    ),
                ),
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
                "abstract": False,
            },
        ),
        IsolateTenants(),
    ]
