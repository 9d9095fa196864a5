import django.contrib.postgres.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    dependencies = [
        ("boards", "0009_report_indexes"),
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ReportedWorktree",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("repo", models.TextField(db_collation="C")),
                ("digest", models.TextField()),
                ("branch", models.TextField(blank=True)),
                ("head_sha", models.TextField(blank=True)),
                (
                    "merged",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("reported_at", models.DateTimeField()),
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
        ),
        migrations.CreateModel(
            name="ChangedPath",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "worktree_id", "path", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("repo", models.TextField(db_collation="C")),
                ("path", models.TextField(db_collation="C")),
                ("uncommitted", models.BooleanField()),
                ("commits", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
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
                    "worktree",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="paths",
                        to="boards.reportedworktree",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Overlap",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ref", models.TextField(blank=True, db_collation="C")),
                ("repo", models.TextField(blank=True, db_collation="C")),
                (
                    "paths",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("path_count", models.IntegerField(default=0)),
                ("since", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                ("notice_id", models.BigIntegerField(null=True)),
                ("notified_at", models.DateTimeField(null=True)),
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
                    "other",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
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
                    models.Index(
                        condition=models.Q(("notified_at__isnull", False)),
                        fields=["tenant", "notified_at"],
                        name="overlap_notified",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "other", "ref", "repo"), name="overlap_once"),
                    models.CheckConstraint(
                        condition=models.Q(("ref", ""), ("repo", ""), _connector="XOR"), name="overlap_has_one_subject"
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="reportedworktree",
            constraint=models.UniqueConstraint(fields=("agent", "repo"), name="reported_worktree_once"),
        ),
        migrations.AddIndex(
            model_name="changedpath",
            index=models.Index(fields=["tenant", "repo", "path"], name="changed_path_lookup"),
        ),
        IsolateTenants(),
    ]
