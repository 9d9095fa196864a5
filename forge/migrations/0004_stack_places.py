from typing import Any

from django.db import migrations, models

from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge.stacks import Layer, find_stacks


def fill_in(apps: Any, schema_editor: Any) -> None:
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            for repository in apps.get_model("forge", "Repository").objects.all():
                rows = apps.get_model("forge", "PullRequest").objects.filter(repository=repository, forge_state="open")
                columns = rows.values_list("repo", "number", "head_repo", "head_branch", "base_branch")
                layers = [
                    Layer(Ref(repo, number), head_repo, head, base, base == repository.default_branch)
                    for repo, number, head_repo, head, base in columns
                ]
                for ref, (position, size, tip) in find_stacks(layers).items():
                    place = {"stack_position": position, "stack_size": size, "stack_tip_ref": str(tip)}
                    rows.filter(number=ref.number).update(**place)


class Migration(migrations.Migration):
    dependencies = [("forge", "0003_merge_rules")]

    operations = [
        migrations.AddField("pullrequest", "stack_position", models.IntegerField(null=True)),
        migrations.AddField("pullrequest", "stack_size", models.IntegerField(null=True)),
        migrations.AddField("pullrequest", "stack_tip_ref", models.TextField(null=True)),
        migrations.RunPython(fill_in, migrations.RunPython.noop),
    ]
