from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Tenant",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("slug", models.SlugField(unique=True)),
            ],
        ),
        migrations.RunSQL("INSERT INTO core_tenant (slug) VALUES ('default')", migrations.RunSQL.noop),
    ]
