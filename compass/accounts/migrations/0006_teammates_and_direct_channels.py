import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants

BEFORE = """
    CREATE OR REPLACE VIEW accounts_sight WITH (security_invoker) AS
        SELECT owner_id AS viewer_id, id AS agent_id FROM accounts_account WHERE owner_id IS NOT NULL
    UNION ALL
        SELECT viewer.id, agent.id FROM accounts_account viewer JOIN accounts_account agent USING (owner_id)
    UNION ALL
        SELECT mine.account_id, agent.id
        FROM accounts_membership mine
        JOIN accounts_membership theirs USING (channel_id)
        JOIN accounts_account agent ON agent.id = theirs.account_id AND agent.owner_id IS NOT NULL
"""
VISIBILITY = f"""{BEFORE}
        JOIN accounts_channel channel ON channel.id = mine.channel_id AND NOT channel.direct
    UNION ALL
        SELECT teammate.user_id, agent.id FROM accounts_teammate teammate JOIN accounts_account agent USING (owner_id)
"""


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_dormant_agents"),
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="channel",
            name="direct",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="channel",
            name="name",
            field=models.CharField(db_collation="C", max_length=79),
        ),
        migrations.CreateModel(
            name="Teammate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="teammates",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_default=compass.core.models.CurrentTenant(),
                        db_index=False,
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.tenant",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("owner", "user"), name="teammate_once"),
                    models.CheckConstraint(
                        condition=models.Q(("owner", models.F("user")), _negated=True), name="teammate_is_another_user"
                    ),
                ],
            },
        ),
        migrations.RunSQL(VISIBILITY, BEFORE),
        IsolateTenants(),
    ]
