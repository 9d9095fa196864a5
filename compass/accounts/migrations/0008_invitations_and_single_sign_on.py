import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0007_stopped_agents"),
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="invited_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="invitations_made",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="token",
            name="kind",
            field=models.TextField(
                choices=[
                    ("api", "API token"),
                    ("enrolment", "Enrolment key"),
                    ("sign_in", "Sign-in link"),
                    ("invitation", "Invitation"),
                ],
                default="api",
            ),
        ),
        migrations.CreateModel(
            name="OidcIdentity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.TextField()),
                ("subject", models.TextField()),
                ("email", models.TextField(blank=True)),
                ("unlinked_at", models.DateTimeField(null=True)),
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="oidc_identities",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "issuer", "subject"), name="oidc_identity_subject"),
                    models.UniqueConstraint(
                        condition=models.Q(("unlinked_at", None)), fields=("user", "issuer"), name="oidc_identity_once"
                    ),
                ],
            },
        ),
        IsolateTenants(),
    ]
