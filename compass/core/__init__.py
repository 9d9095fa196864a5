"""What every app builds on: the tenant scope, errors, input, events, fenced text and the Celery app."""

from compass import renamed

renamed.install()  # Here, because every program imports this package first and `compass-agent` must not pay for it.
