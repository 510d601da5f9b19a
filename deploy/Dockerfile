# From the repository's root: docker build -f deploy/Dockerfile -t tidemark:0.1.0 .
FROM debian:12-slim AS build
# Debian 12 has neither GCC 16 nor CMake 4.4. The libraries are still Debian's, hence the sysroot.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN apt-get update \
    && apt-get install -y --no-install-recommends binutils ca-certificates libc6-dev \
    && micromamba create -y -q -p /opt/toolchain --override-channels -c conda-forge gxx_impl_linux-64=16 \
    && micromamba create -y -q -p /opt/cmake --override-channels -c conda-forge cmake=4.4 \
    && ln -s /opt/cmake/bin/cmake /opt/cmake/bin/cpack /usr/local/bin/
COPY . /src
RUN CXX="/opt/toolchain/bin/x86_64-conda-linux-gnu-g++ --sysroot=/" /src/dev package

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
