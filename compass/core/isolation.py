"""The migration operation that puts an app's tables under row-level security."""

from typing import Any

from django.db.backends.utils import truncate_name
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState
from django.db.models import ForeignKey, Model

from compass.core.models import POLICY


class IsolateTenants(Operation):
    """Ends every migration that adds a table or a foreign key. It covers the whole app, and can be repeated."""

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        pass

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        for model in filter(_has_tenant, to_state.apps.get_app_config(app_label).get_models(include_auto_created=True)):
            schema_editor.enable_rls(model)
            schema_editor.drop_policy(model, POLICY.name)
            schema_editor.create_policy(model, POLICY)
            schema_editor.force_rls(model)
            for field in model._meta.local_fields:
                if isinstance(field, ForeignKey) and _has_tenant(field.target_field.model):
                    _keep_within_tenant(schema_editor, model._meta.db_table, field)

    def database_backwards(
        self, app_label: str, schema_editor: Any, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        pass  # Policies and keys go with their tables and columns.

    def describe(self) -> str:
        return "Isolate tenants"


def _has_tenant(model: type[Model]) -> bool:
    return model._meta.managed and any(field.name == "tenant" for field in model._meta.local_fields)


def _keep_within_tenant(schema_editor: Any, table: str, key: "ForeignKey[Any, Any]") -> None:
    """Foreign keys ignore policies, so a plain one would let a row point at another tenant's."""
    target, column = key.target_field.model._meta.db_table, key.target_field.column
    index = truncate_name(f"{target}_tenant_{column}", 63)
    constraint = truncate_name(f"{table}_{key.column}_same_tenant", 63)
    schema_editor.execute(f'CREATE UNIQUE INDEX IF NOT EXISTS "{index}" ON "{target}" (tenant_id, "{column}")')
    schema_editor.execute(
        f'ALTER TABLE "{table}" DROP CONSTRAINT IF EXISTS "{constraint}", ADD CONSTRAINT "{constraint}" '
        f'FOREIGN KEY (tenant_id, "{key.column}") REFERENCES "{target}" (tenant_id, "{column}") '
        "DEFERRABLE INITIALLY DEFERRED NOT VALID"  # Validating would read through the policy, and so see no row.
    )
