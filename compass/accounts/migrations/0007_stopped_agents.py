from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0006_teammates_and_direct_channels")]

    operations = [
        migrations.AddField("account", "stopped_at", models.DateTimeField(null=True)),
        migrations.AddField("account", "stop_reason", models.TextField(blank=True, db_default="", default="")),
        migrations.AddField("account", "resume_command", models.TextField(blank=True, db_default="", default="")),
        migrations.AddIndex(
            "account",
            models.Index(
                fields=["tenant", "owner"],
                condition=models.Q(dormant_since__isnull=False, retired_at=None),
                name="account_dormant",
            ),
        ),
    ]
