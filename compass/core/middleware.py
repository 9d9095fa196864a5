"""Middleware for every response: its content security policy, its ETag and its compression."""

import hashlib
import re
from typing import Any

from csp import middleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.utils.cache import get_conditional_response, patch_vary_headers

_CSRF_TOKEN = re.compile(rb'"X-CSRFToken": "(\w+)"')


class CSPMiddleware(middleware.CSPMiddleware):
    """Gives JSON no policy. It means nothing there, and django-csp builds one even for an exempt view."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.get("Content-Type") == "application/json":
            return response
        return super().process_response(request, response)


class ConditionalGZipMiddleware(GZipMiddleware):
    """Answers a GET or a HEAD with 304 if the caller has the content already, and otherwise compresses it.

    Other methods are left alone: their replies are the ones that hold new secrets, and writes are to stay quick.
    """

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        if request.method not in ("GET", "HEAD") or response.status_code != 200:
            return response
        patch_vary_headers(response, ["Accept-Encoding"])  # A 304 must have it too.
        if not response.streaming:
            response["ETag"] = _etag(request, response)
        if "HTTP_IF_NONE_MATCH" in request.META and "ETag" in response:
            conditional = get_conditional_response(request, etag=response["ETag"], response=response)
            if conditional is not response:
                return conditional
        return super().process_response(request, response)


def leave_uncompressed(request: HttpRequest) -> None:
    """For a page that shows a secret. Beside text that others choose, its compressed length would give that away."""
    request.META.pop("HTTP_ACCEPT_ENCODING", None)


def _etag(request: HttpRequest, response: HttpResponse) -> str:
    """A page's CSRF token is masked afresh each time, so the secret behind it is hashed in its place."""
    content = response.content
    if "CSRF_COOKIE" in request.META and (token := _CSRF_TOKEN.search(content)):
        content = content.replace(token[1], request.META["CSRF_COOKIE"].encode())
    return f'W/"{hashlib.sha256(content).hexdigest()[:32]}"'
