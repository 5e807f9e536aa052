# A domain controller of CORP.EXAMPLE for the tests, which runs in a restricted pod. Never publish this image:
# it has the domain's keys, and the key of the authority that signs its certificate.
FROM docker.io/library/debian:trixie-slim
RUN apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    krb5-user ldb-tools openssl samba-ad-dc samba-ad-provision \
  && rm -rf /var/lib/apt/lists/*
COPY smb.conf /etc/samba/
COPY krb5.conf /etc/
COPY provision.sh delegate.sh /usr/local/bin/
RUN provision.sh
COPY start.sh /usr/local/bin/
USER 10001:10001
CMD ["start.sh"]
