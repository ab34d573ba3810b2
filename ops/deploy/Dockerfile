# From the repository's root: docker build -f ops/deploy/Dockerfile -t stretto .

FROM python:3.11-slim AS build
ARG EXTRAS=postgres,otel
WORKDIR /src
COPY . .
RUN python -m venv /opt/stretto \
    && /opt/stretto/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim
COPY --from=build /opt/stretto /opt/stretto
ENV PATH=/opt/stretto/bin:$PATH PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --create-home stretto && install -d -o stretto /app
# By number, so that Kubernetes can see that it is not root.
USER 10001
# For your skills and stretto.toml.
WORKDIR /app
ENTRYPOINT ["stretto"]
CMD ["--help"]
