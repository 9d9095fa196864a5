import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("boards", "0011_lifetimes"),
    ]

    operations = [
        migrations.AddField(
            model_name="usage",
            name="price",
            field=models.ForeignObject(
                from_fields=["tenant", "model"],
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="boards.modelprice",
                to_fields=["tenant", "model"],
            ),
        ),
        migrations.AddIndex(
            model_name="indexedtask",
            index=models.Index(
                condition=models.Q(("state", "blocked")), fields=["tenant", "agent"], name="task_blocked"
            ),
        ),
    ]
