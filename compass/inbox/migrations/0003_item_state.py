import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    dependencies = [
        ("comms", "0002_notices_of_events"),
        ("core", "0001_initial"),
        ("inbox", "0002_rename_told"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ItemState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("item_id", models.TextField()),
                (
                    "rest_reason",
                    models.TextField(
                        blank=True, choices=[("snoozed", "snoozed"), ("dismissed", "dismissed"), ("replied", "replied")]
                    ),
                ),
                ("rests_until", models.DateTimeField(null=True)),
                ("fingerprint", models.TextField(blank=True)),
                ("cause_seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "reply",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="comms.message"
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
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="item_states",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("user", "item_id"), name="one_state_per_item")],
            },
        ),
        IsolateTenants(),
    ]
