"""The product's settings, over private servers in a temporary folder."""

import atexit
import gc
import os
import shutil
import tempfile

gc.set_threshold(50_000)  # As in a web process. Here, it also spares the imports a fifth of their time.

for _name in [name for name in os.environ if name.startswith("COMPASS_") and name != "COMPASS_CONTRACTS_DIR"]:
    del os.environ[_name]
os.environ["COMPASS_HOME"] = tempfile.mkdtemp(prefix="compass-test-")
atexit.register(shutil.rmtree, os.environ["COMPASS_HOME"], ignore_errors=True)

from compass.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CELERY_TASK_ROUTES = ["tests.support.tasks.route", CELERY_TASK_ROUTES]  # noqa: F405
