FROM python:3.13.12-slim-trixie AS build
RUN python -m venv /opt/claimboard
WORKDIR /source
COPY . .
RUN /opt/claimboard/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.13.12-slim-trixie
RUN useradd --uid 10001 --home-dir /data --no-create-home claimboard \
    && install --directory --owner claimboard --mode 700 /data
COPY --from=build /opt/claimboard /opt/claimboard
ENV PATH=/opt/claimboard/bin:$PATH \
    CLAIMBOARD_DATA_DIR=/data \
    CLAIMBOARD_HOST=0.0.0.0 \
    CLAIMBOARD_WORKER_PORT=8700 \
    CLAIMBOARD_LOG_FORMAT=json
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8700
# The API and a worker both answer here.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8700/readyz')"]
CMD ["claimboard", "serve"]
