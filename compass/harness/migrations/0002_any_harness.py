from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("harness", "0001_initial")]

    # Without choices, a new harness needs no migration.
    operations = [migrations.AlterField(model_name="conversation", name="harness", field=models.TextField())]
