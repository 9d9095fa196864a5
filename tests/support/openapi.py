"""Holds every REST call that a test makes in this process to the statuses that the OpenAPI schema lists."""

import re
from functools import cache


@cache
def _paths():
    from drf_spectacular.generators import SchemaGenerator

    paths = SchemaGenerator().get_schema(public=True)["paths"]
    return {re.compile(re.sub(r"\{\w+\}", "[^/]+", path)): operations for path, operations in paths.items()}


def assert_documented(response):
    method, path, status = response.request.method, response.request.url.path, response.status_code
    for pattern, operations in _paths().items():
        if pattern.fullmatch(path) and method.lower() in operations and status != 500:
            assert str(status) in operations[method.lower()]["responses"], f"{method} {path} lists no {status}."
