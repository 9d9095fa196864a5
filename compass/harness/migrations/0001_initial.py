import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "harness",
                    models.TextField(
                        choices=[("claude", "claude"), ("codex", "codex"), ("gemini", "gemini"), ("omp", "omp")]
                    ),
                ),
                ("session_id", models.TextField()),
                ("live", models.BooleanField(default=True)),
                ("last_heard_at", models.DateTimeField()),
                ("branch", models.TextField(blank=True)),
                ("stored_progress", models.JSONField(default=dict)),
                ("stored_ledger", models.JSONField(default=dict)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to=settings.AUTH_USER_MODEL,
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
                "indexes": [
                    models.Index(condition=models.Q(("live", True)), fields=["agent"], name="conversation_live")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "harness", "session_id"), name="conversation_once")
                ],
            },
        ),
        IsolateTenants(),
    ]
