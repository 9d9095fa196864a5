from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("harness", "0002_any_harness")]

    operations = [
        migrations.AddField(model_name="conversation", name="steps_revision", field=models.BigIntegerField(default=0)),
        migrations.AddField(
            model_name="conversation", name="steps_task", field=models.TextField(blank=True, default="")
        ),
        migrations.AddField(model_name="conversation", name="unshown_steps", field=models.JSONField(null=True)),
    ]
