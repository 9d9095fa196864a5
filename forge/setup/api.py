from functools import partial

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts.openapi import errors
from compass.accounts.permissions import IsTenantAdmin
from compass.accounts.viewsets import TenantViewSet
from compass.core.responses import DeferredResponse
from compass.core.threads import run_in_network_pool, run_in_tenant
from forge.setup import connections, listings, selectors, subscriptions
from forge.setup.schemas import (
    CheckedConnection,
    ConnectionOut,
    ConnectionPage,
    Credentials,
    GrantOut,
    GrantPage,
    GrantRequest,
    RepositoryQuery,
    Subscribed,
    SubscriptionPage,
    SubscriptionRequest,
    VisibleRepositoryPage,
)


class ConnectionViewSet(TenantViewSet):
    permission_classes = [IsTenantAdmin]
    lookup_field = "service"
    query_classes = {"repos": RepositoryQuery}

    @extend_schema(responses=ConnectionPage)
    def list(self, request: Request) -> Response:
        """The tenant's connections and their health. No route gives a secret back."""
        stored = selectors.connections(self.caller)
        return Response(ConnectionPage(results=[selectors.describe_connection(each) for each in stored]))

    @extend_schema(responses={200: CheckedConnection, **errors(422)})
    def retrieve(self, request: Request, service: str) -> DeferredResponse:
        """Asks the service whose the stored credentials are, and how much of its rate limit is left."""
        connection = selectors.access_connection(self.caller, selectors.service_named(service))
        return DeferredResponse(partial(run_in_network_pool, partial(connections.check, connection)))

    @extend_schema(request=Credentials, responses={200: ConnectionOut, **errors(422)})
    def update(self, request: Request, service: str) -> DeferredResponse:
        """Tries the credentials, and saves them in place of any earlier ones. A failed trial changes nothing."""
        admin, change = self.caller, Credentials.parse(request.data).change_to(selectors.service_named(service))

        async def finish() -> ConnectionOut:
            connection = await run_in_network_pool(lambda: connections.connect(admin, change))
            return await run_in_tenant(admin.tenant_id, lambda: selectors.describe_connection(connection))

        return DeferredResponse(finish)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, service: str) -> Response:
        """Erases the credentials. Subscriptions and grants stay, and resume when the service is connected again."""
        connections.disconnect(self.caller, selectors.service_named(service))
        return Response(status=204)

    @extend_schema(responses={200: VisibleRepositoryPage, **errors(422)})
    @action(detail=True)
    def repos(self, request: Request, service: str) -> DeferredResponse:
        """The repositories or teams that the credentials can see, by name."""
        named = selectors.service_named(service)
        connection, query = selectors.access_forge(self.caller, named), self.query

        async def finish() -> VisibleRepositoryPage:
            visible = await run_in_network_pool(lambda: listings.read(connection))
            return await run_in_tenant(connection.tenant_id, lambda: selectors.visible_page(named, visible, query))

        return DeferredResponse(finish)


class SubscriptionViewSet(TenantViewSet):
    permission_classes = [IsTenantAdmin]
    lookup_url_kwarg = "subscription_id"
    lookup_value_converter = "int"

    @extend_schema(responses=SubscriptionPage)
    def list(self, request: Request) -> Response:
        """The subscribed repositories and teams, with their health."""
        return Response(
            SubscriptionPage(results=selectors.describe_subscriptions(selectors.subscriptions(self.caller)))
        )

    @extend_schema(request=SubscriptionRequest, responses={201: Subscribed, **errors(404, 409, 422)})
    def create(self, request: Request) -> DeferredResponse:
        """Checks the name with its forge, subscribes it and starts its first sweep. It is safe to repeat."""
        admin, new = self.caller, SubscriptionRequest.parse(request.data)

        async def finish() -> object:
            found = await run_in_network_pool(lambda: subscriptions.look_up(admin, new))
            subscribe = partial(subscriptions.subscribe, admin, found, new.grant)
            return await run_in_tenant(admin.tenant_id, lambda: self.create_once(new, subscribe).data)

        return DeferredResponse(finish, 201)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, subscription_id: int) -> Response:
        """Also deletes its merge queue, its mirroring mode, and the stored rows that no agent owns."""
        subscriptions.unsubscribe(self.caller, subscription_id)
        return Response(status=204)


class GrantViewSet(TenantViewSet):
    permission_classes = [IsTenantAdmin]
    lookup_url_kwarg = "grant_id"
    lookup_value_converter = "int"

    @extend_schema(responses=GrantPage)
    def list(self, request: Request) -> Response:
        """Who may read or write what."""
        return Response(GrantPage(results=selectors.grants(self.caller)))

    @extend_schema(request=GrantRequest, responses={201: GrantOut, **errors(404, 422)})
    def create(self, request: Request) -> Response:
        """Gives a grant, or changes the level of one that the account holds."""
        new = GrantRequest.parse(request.data)
        return self.create_once(new, lambda: selectors.describe_grant(subscriptions.grant(self.caller, new)))

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, grant_id: int) -> Response:
        """Takes a grant away, at once."""
        subscriptions.revoke(self.caller, grant_id)
        return Response(status=204)


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("connections", ConnectionViewSet, basename="connection")
router.register("subscriptions", SubscriptionViewSet, basename="subscription")
router.register("grants", GrantViewSet, basename="grant")
urlpatterns = router.urls
