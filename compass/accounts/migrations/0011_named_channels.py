from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0010_lifetimes"),
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="channel",
            index=models.Index(
                condition=models.Q(("direct", False), ("home_of", None)),
                fields=["tenant", "name"],
                name="channel_named",
            ),
        ),
    ]
