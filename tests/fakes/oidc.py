"""oidc-provider-mock on loopback, with one registered client. It can record requests and alter its answers."""

import json
import logging
import secrets
import threading
from functools import cache
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import oidc_provider_mock
import requests
from flask import request
from joserfc import jwk
from werkzeug.serving import make_server

_parsed_key = cache(lambda text: jwk.import_key(json.loads(text)))


class OidcProvider:
    """It is `localhost` while Compass is `127.0.0.1`, so a browser takes them for two sites."""

    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.rewrites, self.token_requests = {}, []
        """`rewrites` has, by path, a function from the JSON of an answer to what is sent instead."""
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        app.after_request(self._alter)
        # The mock would load its key for each token, and testing the primes takes as long as the rest of a sign-in.
        self._keeping_key = mock.patch(
            "authlib.oidc.core.grants.code.import_any_key", lambda key: _parsed_key(json.dumps(key))
        )
        self._keeping_key.start()
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://localhost:{self._server.server_port}"
        self._http = requests.Session()
        self._http.trust_env = False
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._keeping_key.stop()

    def register(self, origin, **options):
        """Returns the settings of a new client for the Compass at that address."""
        wanted = {"redirect_uris": [f"{origin}/sign-in/oidc/callback"], **options}
        client = self._http.post(f"{self.url}/oauth2/clients", json=wanted).json()
        return {
            "OIDC_ISSUER": self.url,
            "OIDC_CLIENT_ID": client["client_id"],
            "OIDC_CLIENT_SECRET": client["client_secret"],
        }

    def add(self, email=None, subject=None, **claims):
        """Returns the subject of a person whose address is verified, unless `email_verified` says otherwise."""
        subject, claims = subject or secrets.token_hex(8), {"email": email, "email_verified": True, **claims}
        given = {name: value for name, value in claims.items() if value is not None}
        self._http.put(f"{self.url}/users/{subject}", json=given).raise_for_status()
        return subject

    def authorize(self, address, subject):
        """Signs the person in at the provider. Returns the query with which it sends them back."""
        assert address.startswith(self.url)
        back = self._http.post(address, {"sub": subject}, allow_redirects=False).headers["Location"]
        return dict(parse_qsl(urlsplit(back).query))

    def _alter(self, response):
        if request.path == "/oauth2/token":
            self.token_requests.append(request.form.to_dict())
        if rewrite := self.rewrites.get(request.path):
            response.data = json.dumps(rewrite(response.json))
        return response
