# From the top of the repository: docker build -f deploy/image/Dockerfile -t panemine .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY consumer consumer
COPY miner miner
RUN python -m venv /opt/panemine \
    && /opt/panemine/bin/pip install --no-cache-dir ".[registry]" \
    && /opt/panemine/bin/pip uninstall --yes pip setuptools \
    && find /opt/panemine/lib -depth -type d \
        \( -path '*/numpy/*' -o -path '*/numba/*' \) -name tests -exec rm -r {} +
COPY deploy/image/cpu.sh deploy/image/entrypoint.sh /opt/panemine/
RUN . /opt/panemine/cpu.sh \
    && NUMBA_CACHE_DIR=/opt/panemine/kernels \
        /opt/panemine/bin/python -I -c "import miner; miner.load_kernels()" \
    && chmod -R a+rX /opt/panemine

FROM ${BASE}
COPY --from=build /opt/panemine /opt/panemine
ENV PATH=/opt/panemine/bin:${PATH} \
    PANEMINE_CONFIG=/etc/panemine/panemine.toml \
    PANEMINE_METRICS__HOST=0.0.0.0
USER 65532:65532
EXPOSE 9108
ENTRYPOINT ["/bin/sh", "/opt/panemine/entrypoint.sh"]
CMD ["worker"]
