from django.db import migrations


class Migration(migrations.Migration):
    """The model keeps its table."""

    dependencies = [("inbox", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Told", "inbox_told"),
        migrations.RenameModel("Told", "SentNotification"),
    ]
