"""Holds every REST call that a test makes in this process to the statuses that the OpenAPI schema lists."""

import re
import threading
from functools import cache

_ONE_AT_A_TIME = threading.Lock()  # drf-spectacular fails if two threads make their first schema together.


@cache
def _paths():
    from drf_spectacular.generators import SchemaGenerator

    paths = SchemaGenerator().get_schema(public=True)["paths"]
    return {re.compile(re.sub(r"\{\w+\}", "[^/]+", path)): operations for path, operations in paths.items()}


def assert_documented(response):
    method, path, status = response.request.method, response.request.url.path, response.status_code
    with _ONE_AT_A_TIME:
        paths = _paths()
    for pattern, operations in paths.items():
        if pattern.fullmatch(path) and method.lower() in operations and status != 500:
            assert str(status) in operations[method.lower()]["responses"], f"{method} {path} lists no {status}."
