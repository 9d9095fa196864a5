from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0010_lifetimes"),
        ("comms", "0004_lifetimes"),
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(model_name="message", name="message_by_topic"),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["topic", "-id"], include=["tenant"], name="message_by_topic"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("ask__isnull", False)), fields=["channel", "-id"], name="message_asks_by_channel"
            ),
        ),
    ]
