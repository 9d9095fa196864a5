from django.db import migrations


class Migration(migrations.Migration):
    """Both keep their tables."""

    dependencies = [("accounts", "0002_isolate_admin_history")]

    operations = [
        migrations.AlterModelTable("Receipt", "accounts_receipt"),
        migrations.RenameModel("Receipt", "IdempotencyRecord"),
        migrations.AlterModelTable("Sight", "accounts_sight"),
        migrations.RenameModel("Sight", "Visibility"),
    ]
