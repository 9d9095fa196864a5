"""Encrypts secrets at rest, under a key derived from the secret key."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from compass.core.errors import FailedPrecondition


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(stored: str) -> str:
    try:
        return _cipher().decrypt(stored).decode()
    except InvalidToken:
        raise FailedPrecondition("This was stored under another secret key. Restore it, or enter this again.") from None


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("compass.encryption", "", algorithm="sha256").digest()))
