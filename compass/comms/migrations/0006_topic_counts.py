from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("comms", "0005_read_indexes")]

    operations = [
        migrations.AddField("topic", "counted", models.BigIntegerField(db_default=0, default=0)),
        migrations.AddField("topic", "counted_until", models.BigIntegerField(db_default=0, default=0)),
    ]
