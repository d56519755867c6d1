# A whole stack on one machine: run `docker compose up`, then open http://127.0.0.1:3000.
name: panemine

x-panemine: &panemine
  build:
    context: ..
    dockerfile: deploy/image/Dockerfile
  environment:
    PANEMINE_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
  volumes:
    - ./panemine.toml:/etc/panemine/panemine.toml:ro
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  depends_on:
    topics:
      condition: service_completed_successfully

services:
  worker:
    <<: *panemine
    deploy:
      replicas: 2 # an owner and a standby
    stop_grace_period: 45s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:9108/readyz")
      interval: 10s
      start_period: 2m

  shop:
    <<: *panemine
    command: [shop, --rate, "1000"]

  # `docker compose logs page` gives its address, with the token that it has made up.
  page:
    <<: *panemine
    command: [serve, --host, 0.0.0.0, --port, "8765", --new-token]
    ports: ["127.0.0.1:8765:8765"]

  kafka:
    image: &kafka apache/kafka:4.2.2 # 4.3.0 to 4.4.0 can leave a transaction open (KAFKA-20734)
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 1m
    restart: unless-stopped

  # The worker creates its own topics, but never those that it reads from.
  # Baskets go by size, not age, so that a stack that was down for days finds its place again.
  topics:
    image: *kafka
    command:
      - bash
      - -ec
      - |
        create() {
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists "$$@"
        }
        create --topic prices --config cleanup.policy=compact
        create --topic baskets --partitions 2 --config retention.ms=-1 \
          --config retention.bytes=268435456 --config segment.bytes=67108864
    depends_on:
      kafka:
        condition: service_healthy

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  # Grafana has no account here, so it has no password: a visitor can only look.
  grafana:
    image: grafana/grafana:12.3.1
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/panemine.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  kafka:
  prometheus:
