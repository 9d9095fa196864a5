from typing import Annotated

from pydantic import BaseModel, Field

Name = Annotated[str, Field(max_length=200)]


class HookReport(BaseModel):
    """One hook event in its harness's own words, cut down by `compass-agent` to names and ids."""

    hook_event_name: Name
    session_id: Annotated[Name, Field(min_length=1)]
    prompt_id: Name = ""
    turn_id: Name = ""
    timestamp: Name = ""
    source: Name = ""
    notification_type: Name = ""
    tool_name: Name = ""
    tool_use_id: Name = ""
    agent_id: Name = Field("", description="The subagent in which the event happened.")
    agent_type: Name = ""
    echo: bool = Field(False, description="The prompt is Compass's own text, fed back by the harness.")
    child_id: Name = Field("", description="The subagent that this tool call started or ended.")
    child_type: Name = ""
    child_description: Name = ""
    child_status: Name = ""
    background_ids: list[Name] | None = Field(None, max_length=1000, description="What still runs at a stop.")
    repository: Name = ""
    branch: Name = ""
