services:
  switchboard:
    build: .
    init: true # reaps what the agent's commands leave behind
    restart: unless-stopped
    stop_grace_period: 25s # Switchboard ends within 20
    ports:
      - "127.0.0.1:3100:3100" # the console
    extra_hosts:
      - "host.docker.internal:host-gateway" # for a QQ client, a proxy or a model on this machine
    volumes:
      - home:/data
      - workspace:/workspace
    logging:
      driver: local # it rotates

volumes:
  home:
  workspace:
