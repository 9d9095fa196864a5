# From the checkout's root: docker build --file deploy/Dockerfile --tag compass .
# The image holds no PostgreSQL or Redis. Give it COMPASS_DATABASE_URL, COMPASS_REDIS_URL and COMPASS_SECRET_KEY.
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/compass \
    && /opt/compass/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source

FROM python:3.13-slim
RUN useradd --system --create-home --home-dir /var/lib/compass compass
COPY --from=build /opt/compass /opt/compass
ENV PATH=/opt/compass/bin:$PATH COMPASS_HOME=/var/lib/compass
USER compass
WORKDIR /var/lib/compass
EXPOSE 8000
ENTRYPOINT ["compass"]
CMD ["serve", "--host", "0.0.0.0"]
