import django.db.models.deletion
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("inbox", "0004_browsers_and_checklist"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReportSchedule",
            fields=[
                (
                    "destination",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="report_schedule",
                        serialize=False,
                        to="inbox.destination",
                    ),
                ),
                ("every", models.TextField(choices=[("day", "day"), ("week", "week")])),
                ("scope", models.TextField(choices=[("all", "all"), ("mine", "mine")])),
                ("time_zone", models.TextField()),
                ("first_day", models.DateField()),
                ("due_at", models.DateTimeField()),
                ("failures", models.PositiveIntegerField(default=0)),
                ("is_in_doubt", models.BooleanField(default=False)),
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
