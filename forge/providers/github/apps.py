"""Collects a new App's credentials, and asks GitHub about an App and where it is installed."""

from urllib.parse import quote, urlsplit

from pydantic import BaseModel, Field, RootModel

from forge.providers.github.auth import App, AppKey
from forge.providers.github.transport import GitHubTransport
from forge.providers.http import ApiRequest, Caller
from forge.providers.replies import Lenient


class Registration(BaseModel):
    id: int
    name: str
    html_url: str
    client_id: str = ""
    """An older Enterprise Server gives it only when the App is made."""
    installations_count: int = 0

    @property
    def path(self) -> str:
        """The App's page on the site, which is under `/apps` or, on an Enterprise Server, `/github-apps`."""
        return "/" + urlsplit(self.html_url).path.strip("/")


class NewRegistration(Registration):
    pem: str = Field(repr=False)
    client_secret: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)


class _Account(BaseModel):
    login: str


class _InstallationRequest(BaseModel):
    account: _Account


class _InstallationRequests(RootModel[list[Lenient[_InstallationRequest]]]):
    pass


def convert(api_url: str, code: str) -> NewRegistration:
    """Trades the code of the manifest flow for the App's credentials, which GitHub gives only once."""
    call = ApiRequest("POST", f"{api_url}/app-manifests/{quote(code, safe='')}/conversions", writes=True)
    return GitHubTransport(api_url).request(call, Caller()).read(NewRegistration)


class OwnApp:
    def __init__(self, api_url: str, key: AppKey) -> None:
        self._transport = GitHubTransport(api_url)
        self._caller = App(key, self._transport)

    def registration(self) -> Registration:
        call = ApiRequest("GET", f"{self._transport.api_url}/app")
        return self._transport.request(call, self._caller).read(Registration)

    def awaited_owners(self) -> list[str]:
        """The organisations whose owners have been asked to install the App, and have not answered."""
        call = ApiRequest("GET", f"{self._transport.api_url}/app/installation-requests")
        requests = self._transport.request(call, self._caller).read(_InstallationRequests).root
        return sorted({each.account.login for each in requests if each})
