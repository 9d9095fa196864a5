from django.db import migrations


class Migration(migrations.Migration):
    """The model keeps its table."""

    dependencies = [("boards", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Task", "boards_task"),
        migrations.RenameModel("Task", "IndexedTask"),
    ]
