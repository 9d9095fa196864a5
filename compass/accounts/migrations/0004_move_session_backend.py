from typing import Any

from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations


def name_the_moved_backend(apps: Any, schema_editor: Any) -> None:
    """A session names the class that signed it in, and Django ends a session whose class is not in the settings."""
    store = SessionStore()
    for session in apps.get_model("sessions", "Session").objects.iterator():
        data = store.decode(session.session_data)
        if data.get(BACKEND_SESSION_KEY) == "compass.accounts.doors.sessions.AccountBackend":
            data[BACKEND_SESSION_KEY] = "compass.accounts.sessions.AccountBackend"
            session.session_data = store.encode(data)
            session.save(update_fields=["session_data"])


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_rename_models"), ("sessions", "0001_initial")]

    operations = [migrations.RunPython(name_the_moved_backend, migrations.RunPython.noop)]
