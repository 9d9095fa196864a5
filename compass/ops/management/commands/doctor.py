from collections import Counter
from typing import Any

from django.core.management import CommandError

from compass.accounts.management.base import CompassCommand
from compass.environment import Environment
from compass.ops import installation
from compass.ops.doctor import examine
from compass.ops.doctor.findings import Verdict


class Command(CompassCommand):
    help = "Check the installation and every tenant's connections, and say how to mend what is wrong."
    starts_its_own_servers = True

    def handle(self, *arguments: Any, **options: Any) -> None:
        environment, verdicts = Environment.read(), Counter[Verdict]()
        installation.require_existing(environment)
        with installation.opened(environment):
            for finding in examine(environment):
                verdicts[finding.verdict] += 1
                self.stdout.write(str(finding))
                self.stdout.flush()
        if failed := verdicts[Verdict.FAIL]:
            raise CommandError(f"{failed} of {verdicts.total()} checks failed.")
