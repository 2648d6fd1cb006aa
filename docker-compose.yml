# A demo fleet: NATS, workers, a feeder, and the status page at http://127.0.0.1:8080.
#
#   docker compose up --build --scale worker=4
#
# Or your own join file or folder of them, without the feeder:
#
#   JOINS=./joins docker compose up --build worker status

name: jetjoin

x-jetjoin: &jetjoin
  build: .
  environment:
    NATS_URL: nats://nats:4222
  volumes:
    # A file or a folder: --config takes either, whatever its name.
    - &joins
      type: bind
      source: ${JOINS:-./examples/people/people.yaml}
      target: /etc/jetjoin/join.yaml
      read_only: true
  depends_on:
    nats: {condition: service_healthy}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *jetjoin
  command: [worker, run, --config, /etc/jetjoin/join.yaml, --http, ":8080"]
  volumes:
    - *joins
    # For state that does not fit in memory. Each container gets a volume of its own.
    - {type: volume, target: /tmp}
  restart: unless-stopped
  # Handing the shards over takes at most 20 s.
  stop_grace_period: 30s

services:
  nats:
    image: nats:2.15.3-alpine
    command: [nats-server, --config, /etc/nats/jetjoin.conf]
    configs:
      - {source: nats, target: /etc/nats/jetjoin.conf}
    volumes:
      - nats:/data
    ports:
      - 127.0.0.1:4222:4222
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      timeout: 2s
      # A large store takes a while to open.
      start_period: 2m
    restart: unless-stopped

  worker:
    <<: *worker
    scale: 2

  # One more worker. It is a service of its own because replicas cannot share a
  # published port, and any worker's page shows the whole fleet.
  status:
    <<: *worker
    ports:
      - 127.0.0.1:8080:8080

  # About a quarter of an hour of people, 2% of whom never get an age.
  feeder:
    <<: *jetjoin
    command: [feeder, demo, --config, /etc/jetjoin/join.yaml, --count=100000, --rate=200, --drop=0.02, --skew=2s]

configs:
  nats:
    content: |
      listen: "0.0.0.0:4222"
      http: "127.0.0.1:8222"
      # One server has no replica to fall back on, so it syncs every write.
      jetstream { store_dir: "/data", sync_interval: always }

volumes:
  nats:
