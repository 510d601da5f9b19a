# From the repository's root: docker build -f deploy/Dockerfile -t tidemark:0.1.0 .
FROM debian:12-slim AS build
COPY . /src
RUN /src/dev package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /build/tidemark_*.deb \
    && rm -rf /var/lib/apt/lists/*
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 6033 6432 9480
ENTRYPOINT ["tidemark"]
CMD ["run"]
