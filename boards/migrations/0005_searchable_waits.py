import json

from django.apps.registry import Apps
from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from boards.full_text import searchable
from compass.core.tenancy import tenant_scope


def index_waits(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Adds the waits of unfinished tasks to the search index, and takes those of done tasks out."""
    boards, indexed = (apps.get_model("boards", name).objects for name in ("Board", "IndexedTask"))
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            waiting = indexed.filter(tenant=tenant_id).exclude(waiting_on=[])
            waiting.filter(state="done").update(waiting_on=[])
            for row in waiting:
                tasks = json.loads(boards.get(pk=row.agent_id).tasks)
                waits = [entry for task in tasks if task["key"] == row.key for entry in task["waiting"]]
                row.wait_refs = [ref for entry in waits for ref in (entry["ref"], *entry["blocks"]) if ref]
                row.words = searchable(row.title, row.note, *row.refs, *row.wait_refs, *(e["what"] for e in waits))
                row.save(update_fields=["wait_refs", "words"])


class Migration(migrations.Migration):
    dependencies = [("boards", "0004_task_steps")]

    operations = [
        migrations.AddField("indexedtask", "wait_refs", ArrayField(models.TextField(), db_default=[])),
        migrations.RunPython(index_waits, migrations.RunPython.noop),
    ]
