FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/veilmine && /opt/veilmine/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/veilmine /opt/veilmine
COPY docker/member.sh /usr/local/bin/member.sh
ENV PATH=/opt/veilmine/bin:$PATH HOME=/tmp
WORKDIR /srv
# New volumes take these modes, so that the image runs under any user id.
RUN chmod 755 /usr/local/bin/member.sh && mkdir -m 1777 state public result
USER 10001:10001
ENTRYPOINT ["veilmine"]
