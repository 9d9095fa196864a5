"""schemathesis against every operation of the OpenAPI schema. `make fuzz` runs many more examples."""

import os

import pytest
import schemathesis
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi import checks as openapi

from tests.factories import write_board
from tests.support.clients import Http

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "2"))
CONNECT = "PUT /api/v1/connections/{service}"
CHECKS = [
    checks.not_a_server_error,
    openapi.status_code_conformance,
    openapi.content_type_conformance,
    openapi.response_schema_conformance,
]


def test_no_call_gets_a_server_error_or_a_reply_outside_the_schema(server, api, tenant_admin, user, agent, subtests):
    write_board(agent, tasks=[{"key": "a", "title": "A", "primary_ref": "acme/api#1"}])
    ask = api(agent).post("asks", {"questions": [{"text": "Which?"}]})
    api(agent).post(f"asks/{ask['id']}/withdraw")  # So that no call waits for it.
    api(user).post("channels/mira/messages", {"text": "Nor for a notice."})
    spare = api(user).post("agents", {"handle": "spare"})["handle"]
    real = {"handle": ["me", spare], "name": ["mira"], "ask_id": [ask["id"]], "harness": ["claude", "omp"]}
    schema = schemathesis.openapi.from_dict(Http(url=server.url).request("GET", "/api/schema").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 30
    assert CONNECT in [each.label for each in operations]

    for operation in operations:
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @seed(int(os.environ.get("FUZZ_SEED", "1")))
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(case=st.one_of(modes), data=st.data())
        def call(case, data):
            for name in set(case.path_parameters or ()) & set(real):
                case.path_parameters[name] = data.draw(st.sampled_from([*real[name], case.path_parameters[name]]))
            if case.path.endswith("/wait") and isinstance(case.body, dict):
                case.body["seconds"] = 0
            if case.operation.label == CONNECT and isinstance(case.body, dict):
                case.body["api_url"] = server.url  # With none, a token would be tried on the public service.
            for caller in (agent, user, tenant_admin):
                headers = {"Authorization": f"Bearer {caller.token}"}
                case.call_and_validate(base_url=server.url, headers=headers, checks=CHECKS, cookies={})

        with subtests.test(operation.label):
            call()


def test_a_status_that_the_schema_does_not_list_fails_the_checks(server, agent):
    document = Http(url=server.url).request("GET", "/api/schema").json()
    assert not [each for path in document["paths"].values() for each in path.values() if "default" in each["responses"]]

    def read_a_missing_board():
        operation = schemathesis.openapi.from_dict(document)["/api/v1/boards/{handle}"]["GET"]
        case, headers = operation.Case(path_parameters={"handle": "nobody"}), Http(agent.token).headers
        return case.call_and_validate(base_url=server.url, headers=headers, checks=CHECKS)

    assert read_a_missing_board().status_code == 404
    del document["paths"]["/api/v1/boards/{handle}"]["get"]["responses"]["404"]
    with pytest.raises(FailureGroup) as failure:
        read_a_missing_board()
    assert [each.title for each in failure.value.exceptions] == ["Undocumented status code"]
