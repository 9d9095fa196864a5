"""Django's settings, all derived from the `COMPASS_*` environment variables."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from csp.constants import NONE, SELF
from django.utils.functional import SimpleLazyObject
from psycopg.conninfo import conninfo_to_dict
from redis.connection import parse_url
from redis.exceptions import ConnectionError as RedisConnectionError

from compass.environment import Environment, Host
from compass.launcher.postgres import Postgres
from compass.launcher.redis import Redis

django_stubs_ext.monkeypatch()
_environment = Environment.read()
_home = _environment.folder

PUBLIC_URL = _environment.public_url
BASE_URL = PUBLIC_URL or _home.last_address() or "http://127.0.0.1:8000"
NUDGE_AFTER = timedelta(seconds=_environment.nudge_after_seconds)
STALE_AFTER = timedelta(seconds=_environment.stale_after_seconds)
HISTORY_DAYS = _environment.history_days
CLOSED_DAYS = _environment.closed_days
AUDIT_DAYS = _environment.audit_days
MESSAGE_DAYS = _environment.message_days
BOARD_DAYS = _environment.board_days
POOLER_KEEPS_STATEMENTS = _environment.pooler_keeps_statements
RATE_LIMIT_PER_MINUTE = _environment.rate_limit_per_minute
NEW_AGENTS_PER_HOUR = _environment.new_agents_per_hour
METRICS_TOKEN = _environment.metrics_token
OIDC_ISSUER = _environment.oidc_issuer
OIDC_CLIENT_ID = _environment.oidc_client_id
OIDC_CLIENT_SECRET = _environment.oidc_client_secret
OIDC_TENANT = _environment.oidc_tenant
OIDC_ALLOWED_DOMAINS = _environment.oidc_allowed_domains
DEMO = _environment.demo
NOTIFY_SCHEMES = _environment.notify_schemes
FORGE_HOSTS = [Host.parse(host) for host in _environment.forge_hosts]
PUSH_HOSTS = [Host.parse(host) for host in _environment.push_hosts]
FORGE_DISABLE_SCOPE_ENFORCEMENT = _environment.forge_disable_scope_enforcement

DEBUG = False
# Made on first use, so that a command which only looks leaves no data folder behind.
SECRET_KEY = _environment.secret_key or SimpleLazyObject(_home.secret_key)
ROOT_URLCONF = "compass.urls"
APPEND_SLASH = False
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

OWN_APPS = [
    "compass.web",
    "compass.live",
    "compass.ops",
    "compass.inbox",
    "compass.harness",
    "compass.approvals",
    "boards",
    "asks",
    "mirroring",
    "linear_ingest",
    "merge_queue",
    "forge",
    "compass.comms",
    "compass.accounts",
    "compass.core",
]
INSTALLED_APPS = [
    "compass.accounts.apps.TenantAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "django_rls",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "lucide",
    "rest_framework",
    *OWN_APPS,
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "compass.core.middleware.ConditionalGZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "compass.core.middleware.CSPMiddleware",
    "compass.web.middleware.PageMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

CACHES = {
    name: {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "LOCATION": name,
        "OPTIONS": {"MAX_ENTRIES": 500},
    }
    for name in ("default", "template_fragments")
}

# Files are served straight from the installed packages, so there is no collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

_database: dict[str, Any] = conninfo_to_dict(_environment.database_url or Postgres(_home).conninfo())
DATABASES = {
    "default": {
        "ENGINE": "compass.ops.database",
        "NAME": _database.pop("dbname"),
        "CONN_HEALTH_CHECKS": False,  # The engine checks those that may be broken.
        "DISABLE_SERVER_SIDE_CURSORS": True,  # One may outlive its transaction, which a pooler does not allow.
        "OPTIONS": {
            "connect_timeout": 2,
            "tcp_user_timeout": 5000,  # Or a host that vanishes would hold its callers for a quarter of an hour.
            **_database,
            "pool": {"min_size": 1, "max_size": 16, "timeout": 0.25, "reconnect_timeout": 0.25},  # The engine waits on.
        },
    }
}
# Migrations create the policies, and `tenant_scope` sets the tenant for one transaction at a time.
DJANGO_RLS = {"AUTO_ENABLE_RLS": False, "RESET_CONTEXT_ON_CONNECT": False}

REDIS_URL = _environment.redis_url or Redis(_home).url
CHANNEL_PREFIX = f"compass{parse_url(REDIS_URL).get('db', 0)}"  # type: ignore[no-untyped-call]
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {
            # The one retry replaces a connection that a restart of Redis broke.
            "hosts": [{"address": REDIS_URL, "retry_on_error": [RedisConnectionError]}],
            "prefix": CHANNEL_PREFIX,  # Pub/sub ignores the database number.
        },
    }
}

CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://").replace("?db=", "?virtual_host=")
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
    "socket_connect_timeout": 1,
    "socket_timeout": 2,
    "max_retries": 1,
    "interval_start": 0,
    "unacked_key": "unacked",  # Holds the tasks that a worker has fetched and not yet started. /metrics counts them.
}
CELERY_TASK_DEFAULT_QUEUE = "compass"
CELERY_TASK_IGNORE_RESULT = True
# A sweep finds the work of a task that was not sent. Also, kombu's retry can publish on a channel that it has closed.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# Each queue has a worker of its own, so a forge or notifier that hangs holds up only its queue.
CELERY_TASK_QUEUES: dict[str, dict[str, str]] = {
    name: {"exchange": name, "routing_key": name}
    for name in ("compass", "forge", "sweeps", "mirroring", "notifications")
}
# A periodic task shares the queue that it fills, so it adds no more while that queue is stuck.
CELERY_TASK_ROUTES: Any = {
    "forge.tasks.sweep_subscription": {"queue": "sweeps"},
    "forge.tasks.record_lost_owners": {"queue": "sweeps"},
    "forge.*": {"queue": "forge"},
    "mirroring.*": {"queue": "mirroring"},
    "compass.inbox.*": {"queue": "notifications"},
}

AUTH_USER_MODEL = "accounts.Account"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "compass.accounts.sessions.AccountBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_USERNAME_FORM_FIELD = "username"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False  # Its tables span the tenants.
SILENCED_SYSTEM_CHECKS = [
    "auth.W004",  # A handle is unique within its tenant, which is all that a query sees.
    "axes.W002",  # The sign-in page reports a lock-out itself, so no other request passes through its middleware.
    "axes.W006",  # Locking by name holds against guesses from many addresses. A sign-in link still works.
    "security.W005",  # The names under Compass's own are not Compass's to bind to HTTPS,
    "security.W021",  # nor is the domain its to enter in browsers' preload lists.
    "security.W008",  # The proxy redirects to HTTPS. Probes and local agents reach this port without it.
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "web:sign_in"

_https = BASE_URL.startswith("https:")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *_environment.allowed_hosts]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
SESSION_ENGINE = "compass.accounts.sessions"
# Browsers share cookies between the ports of a host, so Django's default names would clash with other projects.
SESSION_COOKIE_NAME = "compass_session"
CSRF_COOKIE_NAME = "compass_csrf"
CSRF_FAILURE_VIEW = "compass.web.failures.csrf_failure"
SESSION_COOKIE_AGE = 90 * 24 * 3600
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _https else None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
DATA_UPLOAD_MAX_MEMORY_SIZE = None  # `compass.core.handler` refuses a large body before reading it.

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "compass.accounts.authentication.TokenAuthentication",
        "compass.accounts.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["compass.accounts.permissions.IsAccount"],
    "DEFAULT_THROTTLE_CLASSES": ["compass.accounts.throttling.CredentialRateThrottle"],
    "DEFAULT_PARSER_CLASSES": ["compass.core.rest.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["compass.core.rest.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "compass.core.rest.ContentNegotiation",
    "DEFAULT_SCHEMA_CLASS": "compass.accounts.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "compass.core.rest.exception_handler",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Compass",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "POSTPROCESSING_HOOKS": [],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"()": "compass.ops.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "apprise": {"level": "CRITICAL"},  # Its warnings quote addresses, which are secrets.
        "channels_redis": {"level": "CRITICAL"},  # A traceback a second while Redis is down, which we report once.
        "compass.ops.requests": {"level": "INFO" if _environment.log_requests else "WARNING"},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "CRITICAL"},  # A refusal needs no log line, and `explain` logs a failure.
        "psycopg.pool": {"level": "ERROR"},  # Several lines for each connection that an outage breaks.
    },
}
