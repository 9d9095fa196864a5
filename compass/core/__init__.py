"""What every app builds on: the tenant scope, errors, input, events, fenced text and the Celery app."""
