# The whole service on one machine. See docs/deployment.md.
#   deploy/make-env && docker compose up --build --detach
name: topoglot

x-topoglot: &topoglot
  # No `image` is named: parallel builds of one tag race. Each service tags the same cached layers.
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  environment:
    TOPOGLOT_DATABASE_URL: postgresql://topoglot:${POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/topoglot
    TOPOGLOT_BROKER_URL: redis://:${REDIS_PASSWORD:?run deploy/make-env}@redis:6379/0
    TOPOGLOT_STORE_URL: s3://topoglot/store
    TOPOGLOT_TOKEN: ${TOPOGLOT_TOKEN:?run deploy/make-env}
    TOPOGLOT_ROOTS: ${TOPOGLOT_ROOTS:-s3://topoglot/crawls}
    AWS_ENDPOINT_URL: http://seaweedfs:8333
    AWS_ACCESS_KEY_ID: topoglot
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/make-env}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
    s3: { condition: service_healthy }
  volumes:
    - kernels:/var/cache/topoglot

x-often: &often
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 30s

x-seldom: &seldom
  interval: 60s
  timeout: 45s
  retries: 3

services:
  api:
    <<: *topoglot
    command: [topoglot, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *often
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/health"]

  worker:
    <<: *topoglot
    command: [topoglot, worker, --threads, "${WORKER_CORES:-2}", --memory, "${WORKER_MEMORY:-6G}"]
    deploy:
      replicas: ${WORKERS:-2}
    shm_size: 1gb # MPI ranks talk through shared memory.
    stop_grace_period: 10m # Running tasks finish first.
    healthcheck:
      <<: *seldom
      test: [CMD, topoglot, doctor, database, store, broker]

  beat:
    <<: *topoglot
    command: [topoglot, beat]
    healthcheck:
      <<: *seldom
      test: [CMD, topoglot, doctor, database, broker]

  flower:
    <<: *topoglot
    command: [topoglot, flower, --host, 0.0.0.0, --port, "5555"]
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *often
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:5555/healthcheck"]

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: topoglot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432"]

  redis: # It needs no volume: lost messages are sent again from PostgreSQL.
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?run deploy/make-env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/make-env}
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  seaweedfs: # It listens on loopback only, since its gRPC ports need no key.
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.port=8334
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -filer.saveToFilerLimit=65536
    environment:
      AWS_ACCESS_KEY_ID: topoglot
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/make-env}
    volumes:
      - seaweedfs:/data
    healthcheck:
      <<: *often
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8334/healthz"]

  s3: # It opens SeaweedFS's S3 port, which needs the key, and no other port to the other services.
    image: alpine/socat:1.8.0.0
    restart: unless-stopped
    network_mode: service:seaweedfs
    depends_on:
      seaweedfs: { condition: service_healthy, restart: true }
    command: [-b262144, "TCP-LISTEN:8333,bind=0.0.0.0,fork,reuseaddr,nodelay,backlog=128", "TCP:127.0.0.1:8334,nodelay"]
    healthcheck:
      <<: *often
      test: [CMD, socat, -u, /dev/null, "TCP:127.0.0.1:8333"]

volumes:
  kernels:
  postgres:
  seaweedfs:
