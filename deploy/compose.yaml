# Compass on 127.0.0.1:8000, for a TLS proxy on the host. docs/guides/deploy.md lists the variables that it needs.
name: compass

x-compass: &compass
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  environment:
    COMPASS_DATABASE_URL: postgresql://compass:${COMPASS_DATABASE_PASSWORD:?}@postgres/compass
    COMPASS_REDIS_URL: redis://redis:6379/0
    COMPASS_SECRET_KEY: ${COMPASS_SECRET_KEY:?}
    COMPASS_PUBLIC_URL: ${COMPASS_PUBLIC_URL:?}
    COMPASS_FORGE_HOSTS: ${COMPASS_FORGE_HOSTS:-}
    COMPASS_METRICS_TOKEN: ${COMPASS_METRICS_TOKEN:-}
    COMPASS_OIDC_ISSUER: ${COMPASS_OIDC_ISSUER:-}
    COMPASS_OIDC_CLIENT_ID: ${COMPASS_OIDC_CLIENT_ID:-}
    COMPASS_OIDC_CLIENT_SECRET: ${COMPASS_OIDC_CLIENT_SECRET:-}
    COMPASS_OIDC_ALLOWED_DOMAINS: ${COMPASS_OIDC_ALLOWED_DOMAINS:-}
    COMPASS_OIDC_TENANT: ${COMPASS_OIDC_TENANT:-}
    COMPASS_TRUSTED_PROXIES: "*" # Only the host can reach the port.

services:
  web:
    <<: *compass
    command: serve --only web --host 0.0.0.0 --workers 2
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 30s

  worker:
    <<: *compass
    command: serve --only worker --only beat

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    configs:
      - { source: role, target: /docker-entrypoint-initdb.d/compass.sql }
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1] # Over TCP, which opens only after the first set-up.
      interval: 2s
      retries: 30

  redis:
    image: valkey/valkey:8
    command: [valkey-server, --save, ""]
    restart: unless-stopped

configs:
  role: # The image's own user is a superuser, which Compass refuses.
    content: |
      CREATE ROLE compass LOGIN PASSWORD '${COMPASS_DATABASE_PASSWORD:?}';
      CREATE DATABASE compass OWNER compass;

volumes:
  postgres:
