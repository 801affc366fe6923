# Claimboard for a team: PostgreSQL, a Temporal server and its UI, the API, and workers.
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose up --build --detach
#
# Ports are published on loopback alone. docs/operations.md has the rest.
name: claimboard

x-password: &password "${POSTGRES_PASSWORD:?put a password in .env, such as the output of openssl rand -hex 24}"

x-claimboard: &claimboard
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  volumes:
    - claimboard:/data
  env_file:
    - path: deploy/compose.env
    - path: .env
      required: false
  environment:
    PGPASSWORD: *password
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8700/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 60s

x-temporal-job: &temporal-job
  image: temporalio/admin-tools:1.31.0
  restart: on-failure:5
  entrypoint: [/bin/sh]
  volumes:
    - ./deploy/temporal:/deploy:ro

services:
  api:
    <<: *claimboard
    command: [claimboard, serve, --no-worker]
    ports:
      - 127.0.0.1:8700:8700
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *claimboard
    command: [claimboard, worker]
    deploy:
      replicas: 2
    depends_on:
      postgres: {condition: service_healthy}
      temporal-namespace: {condition: service_completed_successfully}

  postgres:
    image: postgres:16.13-alpine
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: claimboard
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that first fills the volume listens on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, claimboard]
      interval: 5s
      timeout: 5s
      start_period: 60s

  temporal-schema:
    <<: *temporal-job
    command: [/deploy/schema.sh]
    environment:
      SQL_PASSWORD: *password
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: claimboard
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      NUM_HISTORY_SHARDS: "16" # Cannot be changed once the schema holds data.
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
      LOG_LEVEL: warn
    volumes:
      - ./deploy/temporal:/deploy:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      timeout: 5s
      start_period: 120s
    depends_on:
      temporal-schema: {condition: service_completed_successfully}

  temporal-namespace:
    <<: *temporal-job
    command: [/deploy/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: "${CLAIMBOARD_TEMPORAL_NAMESPACE:-default}"
    depends_on:
      temporal: {condition: service_healthy}

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_UI_PORT: "10080" # Browsers refuse this port. On Linux they could reach the container's own address.
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "10080"]
      interval: 10s
      timeout: 5s
      start_period: 30s
    depends_on:
      temporal: {condition: service_healthy}

  temporal-ui-proxy:
    image: nginx:1.31.6-alpine
    restart: unless-stopped
    volumes:
      - ./deploy/temporal-ui.conf:/etc/nginx/conf.d/default.conf:ro
    ports:
      - 127.0.0.1:8233:8233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8233"]
      interval: 10s
      timeout: 5s
    depends_on: [temporal-ui]

volumes:
  claimboard:
  postgres:
