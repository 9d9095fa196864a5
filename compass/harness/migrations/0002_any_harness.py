from django.db import migrations, models

from compass.harness.models import harness_choices


class Migration(migrations.Migration):
    dependencies = [("harness", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="conversation", name="harness", field=models.TextField(choices=harness_choices)
        )
    ]
