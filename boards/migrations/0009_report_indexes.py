from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("boards", "0008_usage")]

    operations = [
        migrations.RemoveIndex(
            model_name="historyentry",
            name="history_waits",
        ),
        migrations.AddIndex(
            model_name="historyentry",
            index=models.Index(
                condition=models.Q(("is_copy", False), ("waited_on__isnull", False)),
                fields=["agent", "waited_on", "at"],
                include=("waited_since", "tenant", "repository", "channel", "only_for"),
                name="history_waits_by_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="historyentry",
            index=models.Index(
                condition=models.Q(("is_copy", False), ("kind__in", ["task_done", "pull_request_merged"])),
                fields=["tenant", "kind", "at"],
                include=("agent", "task_id", "task_started_at", "repository", "channel", "only_for"),
                name="history_results",
            ),
        ),
        # An index spares reading the table only for rows that have been vacuumed. By default that waits until the table
        # has grown by a fifth, which would be most of the rows that a report reads.
        migrations.RunSQL(
            "ALTER TABLE boards_historyentry SET "
            "(autovacuum_vacuum_insert_scale_factor = 0.005, autovacuum_vacuum_insert_threshold = 10000)",
            migrations.RunSQL.noop,
        ),
    ]
