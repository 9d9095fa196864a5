import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import compass.core.models
from compass.core.isolation import IsolateTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Repository",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("service", models.TextField(choices=[("github", "GitHub"), ("linear", "Linear"), ("trunk", "Trunk")])),
                ("forge_id", models.TextField()),
                ("name", models.TextField()),
                (
                    "former_names",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("named_at", models.DateTimeField()),
                ("default_branch", models.TextField(blank=True)),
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
            ],
        ),
        migrations.CreateModel(
            name="PullRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("forge_id", models.TextField()),
                ("node_id", models.TextField()),
                ("ref", models.TextField(db_collation="C")),
                ("repo", models.TextField(db_collation="C")),
                ("number", models.BigIntegerField()),
                ("url", models.TextField()),
                ("title", models.TextField()),
                ("author", models.TextField(blank=True)),
                (
                    "forge_state",
                    models.TextField(
                        choices=[
                            ("open", "open"),
                            ("closed", "closed"),
                            ("merged", "merged"),
                            ("archived", "archived"),
                            ("deleted", "deleted"),
                        ]
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("updated_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("observed_at", models.DateTimeField()),
                ("draft", models.BooleanField()),
                ("head_sha", models.TextField()),
                ("head_branch", models.TextField()),
                ("head_repo", models.TextField(blank=True, db_collation="C")),
                ("base_branch", models.TextField()),
                ("mergeable_state", models.TextField()),
                ("checks", models.JSONField(default=list)),
                ("requirements_known", models.BooleanField(default=True)),
                ("reviews", models.JSONField(default=list)),
                ("threads", models.JSONField(default=list)),
                ("force_pushed_at", models.DateTimeField(null=True)),
                ("unmatched_dismissal_at", models.DateTimeField(null=True)),
                (
                    "closes",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("fingerprint", models.TextField()),
                ("queue_entry", models.JSONField(null=True)),
                ("queue_observed_at", models.DateTimeField(null=True)),
                (
                    "gate",
                    models.TextField(
                        choices=[
                            ("merged", "merged"),
                            ("closed", "closed"),
                            ("queued", "queued"),
                            ("queue_failed", "queue failed"),
                            ("queue_removed", "queue removed"),
                            ("draft", "draft"),
                            ("conflicts", "conflicts"),
                            ("checks_failed", "checks failed"),
                            ("checks_pending", "checks pending"),
                            ("changes_requested", "changes requested"),
                            ("awaiting_review", "awaiting review"),
                            ("awaiting_enqueue", "awaiting enqueue"),
                        ]
                    ),
                ),
                ("gate_reason", models.TextField()),
                ("gate_since", models.DateTimeField()),
                (
                    "checks_state",
                    models.TextField(
                        choices=[
                            ("none", "none"),
                            ("pending", "pending"),
                            ("failure", "failure"),
                            ("success", "success"),
                        ]
                    ),
                ),
                (
                    "approval_coverage",
                    models.TextField(
                        choices=[("covered", "covered"), ("stale", "stale"), ("none", "none"), ("unknown", "unknown")]
                    ),
                ),
                ("stale_approval", models.BooleanField()),
                ("in_review", models.BooleanField()),
                ("pushed_since_changes_requested", models.BooleanField()),
                (
                    "merge_queue_state",
                    models.TextField(
                        choices=[
                            ("queued", "queued"),
                            ("testing", "testing"),
                            ("failed", "failed"),
                            ("removed", "removed"),
                            ("merged", "merged"),
                        ],
                        null=True,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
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
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="forge.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Issue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("forge_id", models.TextField()),
                ("node_id", models.TextField()),
                ("ref", models.TextField(db_collation="C")),
                ("repo", models.TextField(db_collation="C")),
                ("number", models.BigIntegerField()),
                ("url", models.TextField()),
                ("title", models.TextField()),
                ("author", models.TextField(blank=True)),
                (
                    "forge_state",
                    models.TextField(
                        choices=[
                            ("open", "open"),
                            ("closed", "closed"),
                            ("merged", "merged"),
                            ("archived", "archived"),
                            ("deleted", "deleted"),
                        ]
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("updated_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("observed_at", models.DateTimeField()),
                (
                    "labels",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("workflow_state_id", models.TextField(blank=True)),
                ("workflow_state_type", models.TextField(blank=True)),
                ("tracker_status", models.TextField(blank=True)),
                (
                    "issue_state",
                    models.TextField(
                        choices=[
                            ("backlog", "backlog"),
                            ("todo", "todo"),
                            ("queued", "queued"),
                            ("blocked", "blocked"),
                            ("in_progress", "in progress"),
                            ("in_review", "in review"),
                            ("done", "done"),
                            ("archived", "archived"),
                        ],
                        default="backlog",
                    ),
                ),
                ("done_at", models.DateTimeField(null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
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
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="forge.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="BranchRules",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("branch", models.TextField()),
                ("required", models.JSONField()),
                ("expires_at", models.DateTimeField()),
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
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="forge.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_success_at", models.DateTimeField(editable=False, null=True)),
                ("last_error_at", models.DateTimeField(editable=False, null=True)),
                ("last_error", models.TextField(blank=True, editable=False)),
                ("repo", models.CharField(db_collation="C", max_length=200, verbose_name="repository or team")),
                ("next_sweep_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("cursor", models.DateTimeField(editable=False, null=True)),
                ("repaired_at", models.DateTimeField(editable=False, null=True)),
                (
                    "repository",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="forge.repository",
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
            ],
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_success_at", models.DateTimeField(editable=False, null=True)),
                ("last_error_at", models.DateTimeField(editable=False, null=True)),
                ("last_error", models.TextField(blank=True, editable=False)),
                ("service", models.TextField(choices=[("github", "GitHub"), ("linear", "Linear"), ("trunk", "Trunk")])),
                ("api_url", models.TextField(verbose_name="API address")),
                ("client_id", models.CharField(blank=True, max_length=200, verbose_name="App or client id")),
                ("secret", models.TextField(editable=False)),
                ("webhook_secret", models.TextField(blank=True, editable=False)),
                ("access_token", models.TextField(blank=True, editable=False)),
                ("workspace", models.TextField(blank=True, editable=False)),
                ("last_webhook_at", models.DateTimeField(editable=False, null=True)),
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
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("tenant", "service"), name="connection_service")],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "scope",
                    models.CharField(
                        db_collation="C", help_text="owner/name, owner/* or a Linear team's key.", max_length=200
                    ),
                ),
                ("level", models.TextField(choices=[("read", "read"), ("write", "write")], default="read")),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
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
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("account", "scope"), name="grant_scope")],
            },
        ),
        migrations.CreateModel(
            name="Hint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reader", models.TextField()),
                ("repo", models.TextField(blank=True)),
                (
                    "targets",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("waiting_since", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                (
                    "claimed",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("claimed_until", models.DateTimeField(null=True)),
                ("failures", models.PositiveSmallIntegerField(default=0)),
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
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("tenant", "reader", "repo"), name="hint_once")],
            },
        ),
        migrations.CreateModel(
            name="RefName",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ref", models.TextField(db_collation="C")),
                (
                    "issue",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="names", to="forge.issue"
                    ),
                ),
                (
                    "pull_request",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="names",
                        to="forge.pullrequest",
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
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "ref"), name="ref_name_once"),
                    models.CheckConstraint(
                        condition=models.Q(("pull_request", None), ("issue", None), _connector="XOR"),
                        name="ref_name_has_one_row",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="repository",
            constraint=models.UniqueConstraint(fields=("tenant", "service", "forge_id"), name="repository_forge_id"),
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(
                condition=models.Q(("forge_state", "open")), fields=["owner"], name="pull_request_open_by_owner"
            ),
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(
                condition=models.Q(("forge_state", "open")),
                fields=["tenant", "head_repo", "head_branch"],
                name="pull_request_open_by_branch",
            ),
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(fields=["tenant", "-updated_at", "-id"], name="pull_request_by_update"),
        ),
        migrations.AddConstraint(
            model_name="pullrequest",
            constraint=models.UniqueConstraint(fields=("tenant", "forge_id"), name="pull_request_forge_id"),
        ),
        migrations.AddIndex(
            model_name="issue",
            index=models.Index(
                condition=models.Q(("forge_state", "open")), fields=["owner"], name="issue_open_by_owner"
            ),
        ),
        migrations.AddIndex(
            model_name="issue",
            index=models.Index(fields=["tenant", "-updated_at", "-id"], name="issue_by_update"),
        ),
        migrations.AddConstraint(
            model_name="issue",
            constraint=models.UniqueConstraint(fields=("tenant", "forge_id"), name="issue_forge_id"),
        ),
        migrations.AddConstraint(
            model_name="branchrules",
            constraint=models.UniqueConstraint(fields=("repository", "branch"), name="branch_rules_once"),
        ),
        migrations.AddConstraint(
            model_name="subscription",
            constraint=models.UniqueConstraint(fields=("tenant", "repo"), name="subscription_repo"),
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tool", models.TextField()),
                ("target", models.TextField()),
                ("outcome", models.TextField(default="unfinished")),
                ("detail", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name_plural": "audit entries",
            },
        ),
        migrations.CreateModel(
            name="Intent",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("fingerprint", models.TextField()),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("repo", models.TextField()),
                ("creates_row", models.BooleanField()),
                ("head_branch", models.TextField(blank=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("held_until", models.DateTimeField(null=True)),
                ("owner_due", models.BooleanField(default=False)),
                ("result", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(
                condition=models.Q(("forge_state", "open")), fields=["tenant", "repo"], name="pull_request_open_by_repo"
            ),
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(
                condition=models.Q(("forge_state", "open")), fields=["tenant", "gate"], name="pull_request_open_by_gate"
            ),
        ),
        migrations.AddField(
            model_name="auditentry",
            name="account",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="auditentry",
            name="tenant",
            field=models.ForeignKey(
                db_default=compass.core.models.CurrentTenant(),
                db_index=False,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="core.tenant",
            ),
        ),
        migrations.AddField(
            model_name="intent",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="intent",
            name="tenant",
            field=models.ForeignKey(
                db_default=compass.core.models.CurrentTenant(),
                db_index=False,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="core.tenant",
            ),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["tenant", "-at"], name="audit_entry_by_time"),
        ),
        migrations.AddIndex(
            model_name="intent",
            index=models.Index(fields=["agent", "fingerprint"], name="intent_by_content"),
        ),
        migrations.AddIndex(
            model_name="intent",
            index=models.Index(condition=models.Q(("owner_due", True)), fields=["tenant"], name="intent_owner_due"),
        ),
        IsolateTenants(),
    ]
