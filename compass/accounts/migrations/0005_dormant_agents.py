from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_move_session_backend")]

    operations = [
        migrations.AddField("account", "dormant_since", models.DateTimeField(null=True)),
        migrations.AddIndex(
            "account",
            models.Index(
                fields=["tenant", "owner"],
                condition=models.Q(dormant_since=None, retired_at=None),
                name="account_in_use",
            ),
        ),
    ]
