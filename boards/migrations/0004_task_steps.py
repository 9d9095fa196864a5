import json

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from compass.core.tenancy import tenant_scope


def add_steps(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Tasks and summaries are sent as they are stored, so each needs the new field."""
    boards = apps.get_model("boards", "Board").objects
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            for pk, tasks, summary in boards.filter(tenant=tenant_id).values_list("pk", "tasks", "summary"):
                boards.filter(pk=pk).update(
                    tasks=_compact([{"steps": []} | task for task in json.loads(tasks)]),
                    summary=_compact({"steps": None} | json.loads(summary)),
                )


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Migration(migrations.Migration):
    dependencies = [("boards", "0003_tracked_only")]

    operations = [migrations.RunPython(add_steps, migrations.RunPython.noop)]
