# From the repository's root: docker build -f deploy/Dockerfile -t streamgeo .
FROM python:3.11-slim-bookworm AS base

# numba's cache holds for one kind of processor. `generic` runs on any machine of the image's
# architecture; x86-64-v3 adds AVX2, which speeds up sparse coding.
ARG CPU=generic
ENV NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/opt/streamgeo/kernels \
    STREAMGEO_CACHE=/opt/streamgeo/cache \
    XDG_STATE_HOME=/opt/streamgeo/state \
    PATH=/opt/streamgeo/venv/bin:$PATH

FROM base AS build
COPY . /source
RUN sh /source/deploy/install.sh /source /opt/streamgeo 10001

FROM base
COPY --from=build /opt/streamgeo /opt/streamgeo
RUN useradd --uid 10001 --no-create-home streamgeo
USER 10001
ENTRYPOINT ["streamgeo"]
CMD ["worker"]
