from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import transaction

from compass.accounts.management.base import CompassCommand
from compass.environment import Environment
from compass.ops import installation, schema
from compass.ops.backup import archive, tables


class Command(CompassCommand):
    help = "Fill an empty installation from a backup."
    starts_its_own_servers = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *arguments: Any, **options: Any) -> None:
        environment, path = Environment.read(), options["file"].expanduser()
        with archive.reading(path) as (file, manifest):
            key = file.read(archive.SECRET_KEY).decode()
            if environment.secret_key not in (None, key):
                raise CommandError(
                    "COMPASS_SECRET_KEY is not the key of this backup, whose secrets could then not be read. "
                    f"Unset it, or set it to the output of `unzip -p {path} {archive.SECRET_KEY}`."
                )
            if schema.unknown(manifest.migrations):
                raise CommandError(f"A later Compass ({manifest.version}) made this backup. Upgrade, then restore it.")
            with installation.opened(environment):
                schema.check_database()
                with transaction.atomic():
                    tables.load(file, manifest)
                    if environment.secret_key is None:
                        environment.folder.replace_secret_key(key)  # Before the commit: never rows without their key.
                schema.migrate()
        self.stdout.write(f"Restored {', '.join(manifest.tenants)} as of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC.")
