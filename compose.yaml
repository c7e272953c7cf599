# Two replicas behind nginx, sharing a Valkey and one project.
#
#   PROJECT=~/code/web PUBLIC_URL=https://paddock.example.com docker compose up --detach
#   docker compose exec one paddock token add ada
#
# Put a tunnel or a TLS proxy in front of port 8080. The project must be readable by user 10001.

x-replica: &replica
  build: .
  restart: unless-stopped
  depends_on: [valkey]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["${PROJECT:?name the folder to serve}:/workspace:ro"]
  environment:
    MCP_PRODUCTION: "true"
    MCP_PUBLIC_URL: ${PUBLIC_URL:?name the HTTPS address that clients use}
    MCP_STORE: redis://valkey:6379

services:
  one: *replica
  two: *replica

  valkey:
    image: valkey/valkey:8-alpine
    restart: unless-stopped
    command: [valkey-server, --appendonly, "yes", --appendfsync, always]
    volumes: ["store:/data"]

  nginx:
    image: nginx:stable-alpine
    restart: unless-stopped
    depends_on: [one, two]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./deploy/nginx.conf:/paddock.conf:ro"]
    command:
      - sh
      - -c
      - >-
        sed 's/127.0.0.1:3001/one:3000/; s/127.0.0.1:3002/two:3000/; s/127.0.0.1:8080/8080/' /paddock.conf >/tmp/nginx.conf
        && exec nginx -c /tmp/nginx.conf -g 'daemon off;'

volumes:
  store:
