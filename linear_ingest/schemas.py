from typing import Annotated

from pydantic import AfterValidator, Field

from compass.core.schemas import Input
from forge.observations import IssueState
from forge.schemas import tidy_team


class NewStatusRule(Input):
    team: Annotated[str, AfterValidator(lambda text: text and tidy_team(text))] = ""
    status: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(lambda text: " ".join(text.split()))]
    issue_state: IssueState
