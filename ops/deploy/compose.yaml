# The whole service on one machine. docs/how-to/run-in-containers.md says which variables it needs.
name: stretto

x-environment: &environment
  STRETTO_URL: redis://:${REDIS_PASSWORD:?Set it to letters and digits}@redis:6379/0
  STRETTO_HISTORY_URL: postgresql+psycopg://stretto@postgres/stretto
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to any password}
  STRETTO_LOG_FORMAT: json

x-stretto: &stretto
  build:
    context: ../..
    dockerfile: ops/deploy/Dockerfile
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - ${SKILLS_DIR:-../../examples/hello}:/app:ro
  depends_on:
    redis: {condition: service_healthy}
    postgres: {condition: service_healthy}

services:
  worker:
    <<: *stretto
    command: [worker]
    environment:
      <<: *environment
      STRETTO_SKILLS: ${STRETTO_SKILLS:-skills.py}
      STRETTO_SHUTDOWN_GRACE: 25s
    # The grace, and time to hand back what is left and write the history.
    stop_grace_period: 45s

  api:
    <<: *stretto
    command: [serve, --host, 0.0.0.0, --port, "8000", --flower-url, "http://127.0.0.1:5555"]
    environment:
      <<: *environment
      STRETTO_API_KEY: ${STRETTO_API_KEY:?Set it to a long random admin key}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.urlopen("http://127.0.0.1:8000/healthz")
      interval: 10s
      start_period: 30s

  flower:
    <<: *stretto
    command: [flower, --host, 0.0.0.0, --port, "5555"]
    environment:
      <<: *environment
      FLOWER_BASIC_AUTH: ${FLOWER_BASIC_AUTH:?Set it to user:password}
    ports: ["127.0.0.1:5555:5555"]

  redis:
    image: redis:7.4
    user: redis
    restart: unless-stopped
    # The settings come on standard input, to keep the password out of the list of processes.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass $$REDISCLI_AUTH
        appendonly yes
        appendfsync everysec
        maxmemory-policy noeviction
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it to letters and digits}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: stretto
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to any password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, on which the image's temporary first server does not listen.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stretto]
      interval: 5s
      start_period: 60s

volumes:
  redis:
  postgres:
