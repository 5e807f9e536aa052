# The KDC image as it would report itself with MIT Kerberos 1.99, for the test of unknown versions.
ARG KDC_IMAGE
FROM $KDC_IMAGE
USER 0
RUN sed -i 's/1\.21\.[0-9]/1.99.0/' /usr/bin/klist && klist -V | grep 1.99.0
USER 10001:10001
