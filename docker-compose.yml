# Two routers and three workers on one Postgres and Redis. See docs/deploying.md.

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-remit: &remit
  <<: *service
  build: .
  env_file: .env
  environment:
    REMIT_DATABASE_URL: postgres://remit:${POSTGRES_PASSWORD:?set it in .env}@postgres/remit
    REMIT_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis
    REMIT_OWNER_TOKEN: ${REMIT_OWNER_TOKEN:?set it in .env}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  networks: [default, storage]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  # A worker needs up to 30 s to hand its Tickets over.
  stop_grace_period: 40s

x-router: &router
  <<: *remit
  command: [router]
  security_opt: [no-new-privileges:true]
  healthcheck:
    test: [CMD-SHELL, 'curl -fsS --noproxy "*" http://127.0.0.1:$${REMIT_PORT:-7420}/readyz']
    interval: 10s
    timeout: 5s
    start_period: 60s

x-worker: &worker
  <<: *remit
  command: [worker]
  # Bubblewrap makes a user namespace and mounts a /proc in it, which Docker's defaults forbid.
  # It needs no capability and no root.
  security_opt:
    - no-new-privileges:true
    - seccomp=unconfined
    - apparmor=unconfined
    - systempaths=unconfined
  pids_limit: 8192
  healthcheck:
    test: [CMD-SHELL, 'find "$$REMIT_DATA_DIR/alive" -newermt "30 seconds ago" | grep -q .']
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  router-1:
    <<: *router
    ports: ['127.0.0.1:7420:7420']
    volumes: [router-1:/var/lib/remit]
  router-2:
    <<: *router
    ports: ['127.0.0.1:7421:7420']
    volumes: [router-2:/var/lib/remit]

  worker-1:
    <<: *worker
    volumes: [worker-1:/var/lib/remit]
  worker-2:
    <<: *worker
    volumes: [worker-2:/var/lib/remit]
  worker-3:
    <<: *worker
    volumes: [worker-3:/var/lib/remit]

  postgres:
    <<: *service
    image: postgres:18
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: remit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    networks: [storage]
    volumes: [postgres:/var/lib/postgresql]
    shm_size: 256m
    security_opt: [no-new-privileges:true]
    healthcheck:
      # Over TCP, as the server that sets a new volume up listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=remit]
      interval: 5s
      start_period: 60s

  # It holds only hints of what Postgres knows to be due, and so saves nothing.
  redis:
    <<: *service
    image: redis:8
    user: redis
    command: [redis-server, --save, '', --requirepass, '${REDIS_PASSWORD:?set it in .env}']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    networks: [storage]
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    healthcheck:
      test: [CMD-SHELL, 'redis-cli ping | grep -q PONG']
      interval: 5s

networks:
  storage:
    internal: true

volumes:
  postgres:
  router-1:
  router-2:
  worker-1:
  worker-2:
  worker-3:
