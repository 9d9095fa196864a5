from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from compass.accounts.management.base import CompassCommand
from compass.environment import Environment
from compass.ops import installation, schema
from compass.ops.backup import archive, tables


class Command(CompassCommand):
    help = "Write every tenant and the secret key to a file. Compass can keep serving."
    starts_its_own_servers = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *arguments: Any, **options: Any) -> None:
        environment, path = Environment.read(), options["file"].expanduser()
        installation.require_existing(environment)
        if (key := environment.existing_secret_key()) is None:
            raise CommandError(
                "Without the secret key a backup is of little use. Set COMPASS_SECRET_KEY or COMPASS_HOME."
            )
        with archive.writing(path) as file, installation.opened(environment):
            schema.check_database()
            manifest = tables.dump(file)
            file.writestr(archive.SECRET_KEY, key)
            file.writestr(archive.MANIFEST, manifest.model_dump_json(indent=1))
        self.stdout.write(
            f"Backed up {', '.join(manifest.tenants)} to {path}. It holds the secret key: keep it private."
        )
