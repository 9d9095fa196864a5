from typing import Any

from django.core.management import CommandParser

from compass.accounts import services
from compass.accounts.management.base import CompassCommand
from compass.accounts.schemas import NewTenant


class Command(CompassCommand):
    help = "Create a tenant, which shares nothing with the others."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")

    def handle(self, *arguments: Any, **options: Any) -> None:
        tenant = services.create_tenant(NewTenant.parse({"slug": options["slug"]}))
        self.stdout.write(f"Created {tenant}. Give it an admin: compass create_user HANDLE --admin --tenant {tenant}")
