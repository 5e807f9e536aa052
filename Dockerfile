# MIT Kerberos' servers and clients. The operator supplies all configuration and the command.
FROM docker.io/library/debian:trixie-slim AS kdc
RUN apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    bash krb5-admin-server krb5-kdc krb5-kpropd krb5-user mawk util-linux \
  && rm -rf /var/lib/apt/lists/* /etc/krb5.conf /etc/krb5kdc/* /var/lib/krb5kdc/* \
  && chmod 755 /etc/krb5kdc /var/lib/krb5kdc
USER 10001:10001
CMD ["bash"]

FROM docker.io/library/node:24-trixie-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund && npm cache clean --force
COPY . .
# package.json says that the bundle is an ES module.
RUN npm run build && mkdir /out && cp -r package.json dist templates /out && chmod -R a+rX /out && chmod a+x /out/dist/bin/*.js

FROM docker.io/library/node:24-trixie-slim AS operator
RUN ln -s /app/dist/bin/krb-operator.js /usr/local/bin/krb-operator
COPY --from=build /out /app
# A small young generation, and a malloc that gives back what start-up used: about 25 MiB less in all.
ENV NODE_OPTIONS=--max-semi-space-size=4 MALLOC_MMAP_THRESHOLD_=16000
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["krb-operator"]
CMD ["run"]
