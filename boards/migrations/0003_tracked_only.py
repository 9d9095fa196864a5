from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("boards", "0002_rename_task")]

    operations = [migrations.AddField("workedbranch", "tracked_only", models.BooleanField(db_default=False))]
