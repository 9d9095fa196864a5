from django.db import migrations, models

SERVICES = [("github", "GitHub"), ("gitea", "Gitea"), ("linear", "Linear"), ("trunk", "Trunk")]


class Migration(migrations.Migration):
    dependencies = [("forge", "0004_stack_places")]

    operations = [
        migrations.AlterField("connection", "service", models.TextField(choices=SERVICES)),
        migrations.AlterField("repository", "service", models.TextField(choices=SERVICES)),
        migrations.AddField("pullrequest", "obstacle", models.TextField(default="")),
    ]
