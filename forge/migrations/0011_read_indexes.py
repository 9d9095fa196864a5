from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("forge", "0010_lifetimes"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="issue",
            index=models.Index(
                condition=models.Q(("forge_state", "open")), fields=["tenant", "repo"], name="issue_open_by_repo"
            ),
        ),
        migrations.AddIndex(
            model_name="issue",
            index=models.Index(fields=["tenant", "closed_at"], name="issue_by_closing"),
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(fields=["tenant", "closed_at"], name="pull_request_by_closing"),
        ),
    ]
