import django.contrib.postgres.fields
import django.contrib.postgres.functions
import django.contrib.postgres.search
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0007_stopped_agents"),
        ("boards", "0006_cleared_waits"),
        ("core", "0001_initial"),
        ("forge", "0007_forge_identity"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="indexedtask",
            name="started_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="indexedtask",
            name="uid",
            field=models.UUIDField(db_default=django.contrib.postgres.functions.RandomUUID(), null=True),
        ),
        migrations.CreateModel(
            name="Attendance",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("present_at", models.DateTimeField()),
                ("left_at", models.DateTimeField(null=True)),
                ("returned_at", models.DateTimeField(null=True)),
                ("summary_seen", models.BooleanField(default=False)),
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
        migrations.CreateModel(
            name="HistoryEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("task_added", "task added"),
                            ("task_linked", "task linked"),
                            ("task_state_changed", "task state changed"),
                            ("task_done", "task done"),
                            ("task_removed", "task removed"),
                            ("task_handed_over", "task handed over"),
                            ("task_received", "task received"),
                            ("wait_ended", "wait ended"),
                            ("halted", "halted"),
                            ("halt_ended", "halt ended"),
                            ("ask_posted", "ask posted"),
                            ("ask_answered", "ask answered"),
                            ("ask_withdrawn", "ask withdrawn"),
                            ("approval_decided", "approval decided"),
                            ("pull_request_opened", "pull request opened"),
                            ("pull_request_gate_changed", "pull request gate changed"),
                            ("pull_request_merged", "pull request merged"),
                            ("pull_request_closed", "pull request closed"),
                            ("agent_stopped", "agent stopped"),
                        ]
                    ),
                ),
                ("title", models.TextField(blank=True, db_default="", default="")),
                ("ref", models.TextField(blank=True, db_collation="C", db_default="", default="")),
                ("state", models.TextField(blank=True, db_default="", default="")),
                ("detail", models.TextField(blank=True, db_default="", default="")),
                ("ask_id", models.BigIntegerField(null=True)),
                ("is_copy", models.BooleanField(db_default=False, default=False)),
                ("task_id", models.UUIDField(null=True)),
                ("task_key", models.TextField(blank=True, db_default="", default="")),
                ("task_ref", models.TextField(blank=True, db_collation="C", db_default="", default="")),
                ("task_started_at", models.DateTimeField(null=True)),
                (
                    "waited_on",
                    models.TextField(
                        choices=[("people", "people"), ("ci", "ci"), ("agents", "agents"), ("external", "external")],
                        null=True,
                    ),
                ),
                ("waited_since", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.channel",
                    ),
                ),
                (
                    "only_for",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="forge.repository",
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
                "verbose_name_plural": "history entries",
                "indexes": [
                    models.Index(fields=["tenant", "at", "id"], name="history_by_time"),
                    models.Index(fields=["agent", "at", "id"], name="history_by_agent"),
                    models.Index(fields=["tenant", "kind", "at", "id"], name="history_by_kind"),
                    models.Index(
                        condition=models.Q(("ref", ""), _negated=True),
                        fields=["tenant", "ref", "at"],
                        name="history_by_ref",
                    ),
                    models.Index(
                        condition=models.Q(("task_id__isnull", False)), fields=["task_id", "at"], name="history_by_task"
                    ),
                    models.Index(
                        condition=models.Q(("waited_on__isnull", False)),
                        fields=["tenant", "at"],
                        include=("agent", "waited_on", "waited_since", "is_copy", "repository", "channel", "only_for"),
                        name="history_waits",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="RemovedTask",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField()),
                ("removed_at", models.DateTimeField()),
                ("title", models.TextField()),
                ("note", models.TextField()),
                ("state", models.TextField()),
                ("refs", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("wait_refs", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("words", models.TextField()),
                ("stems", django.contrib.postgres.search.SearchVectorField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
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
                "indexes": [models.Index(fields=["tenant", "removed_at"], name="removed_task_by_time")],
            },
        ),
        IsolateTenants(),
    ]
