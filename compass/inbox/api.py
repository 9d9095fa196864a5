from django.urls import path

from compass.accounts.models import Account
from compass.accounts.services import require_user
from compass.accounts.viewsets import Door, endpoint
from compass.inbox import selectors
from compass.inbox.schemas import Inbox


class InboxViewSet(Door):
    @endpoint()
    def list(self, caller: Account) -> Inbox:
        """Everything that waits on the calling user, the longest wait first, in one page."""
        require_user(caller)
        return Inbox(results=selectors.inbox(caller))


urlpatterns = [path("inbox", InboxViewSet.as_view({"get": "list"}))]
