import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StatusRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "team",
                    models.CharField(blank=True, help_text="A team's key. Leave it empty for any team.", max_length=50),
                ),
                (
                    "status",
                    models.CharField(help_text="The name of the status in Linear, in any letter case.", max_length=200),
                ),
                (
                    "issue_state",
                    models.TextField(
                        choices=[
                            ("backlog", "backlog"),
                            ("todo", "todo"),
                            ("queued", "queued"),
                            ("blocked", "blocked"),
                            ("in_progress", "in progress"),
                            ("in_review", "in review"),
                            ("done", "done"),
                            ("archived", "archived"),
                        ]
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
                "constraints": [
                    models.UniqueConstraint(
                        models.F("tenant"),
                        models.F("team"),
                        django.db.models.functions.text.Lower("status"),
                        name="status_rule_once",
                    )
                ],
            },
        ),
        IsolateTenants(),
    ]
