import json
from functools import partial
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from compass.core.tenancy import tenant_scope


def add_cleared_at(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Tasks, halts and summaries are sent as they are stored, so each needs the new fields."""
    rows = apps.get_model("boards", "Board").objects
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            for pk, tasks, halt, summary in rows.filter(tenant=tenant_id).values_list("pk", "tasks", "halt", "summary"):
                rows.filter(pk=pk).update(**_upgraded(json.loads(tasks), halt, json.loads(summary)))


def _upgraded(tasks: list[Any], halt: Any, summary: dict[str, Any]) -> dict[str, Any]:
    halt = halt and halt | {"cleared_at": None}
    for task in tasks:
        task["waiting"] = [entry | {"cleared_at": None} for entry in task["waiting"]]
    waits = [
        {"task_key": task["key"], "task_title": task["title"], **entry}
        for task in tasks
        if task["state"] != "done"
        for entry in task["waiting"]
    ]
    summary |= {
        "halt": halt,
        "operator_waits": [each for each in waits if each["on"] == "operator"],
        "agent_waits": [each for each in waits if each["on"] == "agent" and each["agent"]],
        "cleared_waits": [],
    }
    compact = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))
    checked = not any(each and each["ref"] for each in [*waits, halt])
    return {"tasks": compact(tasks), "summary": compact(summary), "waits_checked": checked} | (
        {"halt": halt} if halt else {}
    )


class Migration(migrations.Migration):
    dependencies = [
        ("boards", "0005_searchable_waits"),
    ]

    operations = [
        migrations.AddField(
            model_name="board",
            name="waits_checked",
            field=models.BooleanField(db_default=True),
        ),
        migrations.RunPython(add_cleared_at, migrations.RunPython.noop),
    ]
