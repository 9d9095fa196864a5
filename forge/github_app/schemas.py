import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from compass.core.fence import quoted
from compass.core.schemas import Input
from forge.providers.github.transport import PUBLIC_API_URL, api_url_of
from forge.schemas import ApiUrl, PastedToken


def _organisation(text: str) -> str:
    """Also takes the address of its page."""
    name = re.sub(r"^(https?://)?[^/]+[.:][^/]+/(orgs/|organizations/)?", "", text).strip("/@")
    if re.fullmatch(r"[\w-]{0,39}", name, re.ASCII):
        return name
    raise ValueError(f"should be its name as in its address on GitHub, such as acme, not {quoted(text[:80])}")


class NewApp(Input):
    organisation: Annotated[str, Field(max_length=300), AfterValidator(_organisation)] = ""
    """Who will own the App. By default, whoever is signed in to GitHub."""
    address: Annotated[ApiUrl, BeforeValidator(api_url_of)] = PUBLIC_API_URL
    """Given as that of an Enterprise site or its API, and kept as the API's."""
    public: bool = False


class OAuthCredentials(Input):
    client_id: PastedToken
    client_secret: PastedToken = Field(repr=False)
