# An S3 server for the tests. The context is a folder that has MinIO's program.
FROM docker.io/library/debian:trixie-slim
COPY minio /usr/local/bin/minio
USER 10001:10001
