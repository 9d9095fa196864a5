from csp import middleware
from django.http import HttpRequest, HttpResponseBase


class CSPMiddleware(middleware.CSPMiddleware):
    """Gives JSON no policy. It means nothing there, and django-csp builds one even for an exempt view."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.get("Content-Type") == "application/json":
            return response
        return super().process_response(request, response)
