import re
from typing import Annotated

from pydantic import AfterValidator, Field

from compass.core.errors import InvalidArgument
from compass.core.fence import quoted
from compass.core.schemas import Input
from forge.operations.inputs import Branch, HeadQuery
from forge.providers.code import MergeMethod
from forge.schemas import tidy_branch, tidy_repository
from merge_queue.models import ProviderName


class NewQueue(Input):
    repo: Annotated[str, AfterValidator(tidy_repository)]
    provider: ProviderName
    branch: Annotated[str, Field(min_length=1, max_length=255), AfterValidator(tidy_branch)]


def parse_queues(text: str) -> list[NewQueue]:
    """Reads a list like `acme/api=trunk:main,acme/web=github:main`."""
    queues: dict[str, NewQueue] = {}
    for entry in re.findall(r"[^\s,;]+", re.sub(r"\s*([=:])\s*", r"\1", text)):
        if not (parts := re.fullmatch("(?P<repo>[^=]+)=(?P<provider>[^:]+):(?P<branch>.+)", entry)):
            raise InvalidArgument(f"The merge queue {quoted(entry[:80])} should look like acme/api=trunk:main.")
        try:
            queue = NewQueue.parse(parts.groupdict())
        except InvalidArgument as refusal:
            raise InvalidArgument(f"In the merge queue {quoted(entry[:80])}, {refusal.detail}") from None
        if queues.setdefault(queue.repo, queue) != queue:
            raise InvalidArgument(f"{queue.repo} is given two merge queues. Keep one.")
    return list(queues.values())


class Merge(HeadQuery):
    method: MergeMethod | None = None
    """By default, the repository's. A queue chooses for itself."""
    base_branch: Branch = ""
    """The base that was on screen. If it is given and has changed, nothing happens."""
