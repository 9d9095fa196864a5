"""Settings > Forge accounts."""

from typing import Any

from compass.web.request import SignedInRequest
from forge import identities


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    return {"forge_accounts": identities.by_code_host(request.user)}
