# From the top of the repository: docker build -f deploy/image/Dockerfile -t panemine .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY consumer consumer
COPY miner miner
RUN python -m venv /opt/panemine \
    && /opt/panemine/bin/pip install --no-cache-dir ".[msk,registry,serve]" \
    && /opt/panemine/bin/pip uninstall --yes pip setuptools \
    && find /opt/panemine/lib -depth -type d \
        \( -path '*/numpy/*' -o -path '*/numba/*' \) -name tests -exec rm -r {} +
COPY deploy/image/compile.py ./
COPY deploy/image/kernels.sh deploy/image/panemine /opt/panemine/launch/
RUN for features in "" +bmi2; do \
        export NUMBA_CPU_FEATURES="$features" NUMBA_CACHE_DIR=/opt/panemine/kernels \
        && . /opt/panemine/launch/kernels.sh \
        && /opt/panemine/bin/python -I compile.py || exit; \
    done \
    && chmod -R a+rX /opt/panemine \
    && chmod a+x /opt/panemine/launch/panemine

FROM ${BASE}
COPY --from=build /opt/panemine /opt/panemine
ENV PATH=/opt/panemine/launch:${PATH} \
    NUMBA_CACHE_DIR=/opt/panemine/kernels \
    PANEMINE_CONFIG=/etc/panemine/panemine.toml \
    PANEMINE_METRICS__HOST=0.0.0.0
USER 65532:65532
EXPOSE 9108
ENTRYPOINT ["panemine"]
CMD ["worker"]
