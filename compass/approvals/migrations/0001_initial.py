import django.db.models.deletion
import django.utils.timezone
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
            name="Absence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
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
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key_digest", models.TextField()),
                ("tool", models.TextField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("command", "command"),
                            ("change", "change"),
                            ("plan", "plan"),
                            ("questions", "questions"),
                            ("tool", "tool"),
                        ]
                    ),
                ),
                (
                    "dialog",
                    models.TextField(
                        choices=[("shown", "shown"), ("hidden", "hidden"), ("no_terminal", "no terminal")]
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[("open", "open"), ("allowed", "allowed"), ("denied", "denied"), ("closed", "closed")],
                        default="open",
                    ),
                ),
                ("content", models.TextField(blank=True)),
                ("outcome", models.TextField(blank=True)),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("settled_at", models.DateTimeField(null=True)),
                ("heard_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("used", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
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
                "indexes": [
                    models.Index(
                        condition=models.Q(("heard_at__isnull", False)),
                        fields=["owner", "heard_at"],
                        name="approval_awaited",
                    ),
                    models.Index(
                        condition=models.Q(("content", ""), _negated=True),
                        fields=["tenant", "settled_at"],
                        name="approval_unerased",
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("agent", "key_digest"), name="approval_once")],
            },
        ),
        IsolateTenants(),
    ]
