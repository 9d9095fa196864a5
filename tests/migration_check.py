"""Fails if a model has changed without a migration. It needs no database."""

import sys

import django
from django.apps import apps
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.questioner import MigrationQuestioner
from django.db.migrations.state import ProjectState

django.setup()
loader = MigrationLoader(None)
every_app = MigrationQuestioner(specified_apps={app.label for app in apps.get_app_configs()})
changes = MigrationAutodetector(loader.project_state(), ProjectState.from_apps(apps), every_app).changes(loader.graph)
if broken := sorted({*changes, *loader.detect_conflicts()}):
    sys.exit(f"Migrations are missing or conflict in: {', '.join(broken)}. Run `compass makemigrations`.")
