FROM python:3.11-slim

# The Harness's sandbox, and what an agent's shell usually reaches for.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates curl git \
    && rm -rf /var/lib/apt/lists/*

# For speech recognition or PostgreSQL: --build-arg EXTRAS='[voice,postgres]'
ARG EXTRAS=""
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS}"

RUN useradd --create-home --uid 1000 switchboard \
    && install --directory --owner switchboard --mode 700 /data /workspace
USER switchboard
ENV SWITCHBOARD_HOME=/data
WORKDIR /home/switchboard

# A new volume starts with this. A published port cannot reach the container's loopback.
RUN printf 'workspace = "/workspace"\n\n[console]\nhost = "0.0.0.0"\n' > /data/config.toml
VOLUME ["/data", "/workspace"]

EXPOSE 3100
# A standby has no port, and is healthy.
HEALTHCHECK --start-period=60s CMD grep -qs '^Standing by' "$SWITCHBOARD_HOME/gateway.waiting" \
    || curl --fail --silent --noproxy '*' http://127.0.0.1:3100/healthz
ENTRYPOINT ["switchboard"]
CMD ["run"]
