# cp .env.example .env, fill it in, then: docker compose up --build
services:
  gateway:
    build: .
    # Everything in .env reaches the gateway, so a mounted canarygate.yaml can use variables of its own.
    env_file:
      - path: .env
        required: false
    environment:
      CANARY_BASE_URL: ${CANARY_BASE_URL:-}
      CANARY_MODELS: ${CANARY_MODELS:-}
      CANARY_API_KEY: ${CANARY_API_KEY:-}
      GATEWAY_API_KEY: ${GATEWAY_API_KEY:?copy .env.example to .env and fill it in}
      ADMIN_TOKEN: ${ADMIN_TOKEN:?copy .env.example to .env and fill it in}
      REDIS_URL: redis://redis:6379
      HOST: 0.0.0.0
      PORT: "8080"
    ports:
      - "${PUBLISH:-127.0.0.1:8080}:8080"
    # volumes:
    #   - ./canarygate.yaml:/app/canarygate.yaml:ro
    depends_on:
      redis:
        condition: service_healthy
    # Above timeouts.total (1h), so that model calls under way can finish.
    stop_grace_period: 62m
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  redis:
    image: redis:8-alpine
    # A halt or a hold is on disk before it is acknowledged, and is never evicted.
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes:
      - redis-data:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 3s
      retries: 60
    restart: unless-stopped

volumes:
  redis-data:
