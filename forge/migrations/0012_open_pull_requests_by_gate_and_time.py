from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("forge", "0011_read_indexes")]

    operations = [
        migrations.RemoveIndex("pullrequest", "pull_request_open_by_gate"),
        migrations.AddIndex(
            "pullrequest",
            models.Index(
                condition=models.Q(forge_state="open"),
                fields=["tenant", "gate", "gate_since"],
                name="pull_request_open_by_gate",
            ),
        ),
    ]
