# docs/production.md says how to run this with a read-only file system.
FROM python:3.13-slim

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres]"
RUN install --directory --owner 65534 /library

USER 65534
ENV CISBOP_LIBRARY=/library HOME=/tmp
VOLUME /library
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/api/ready')"]
ENTRYPOINT ["cisbop"]
CMD ["serve", "--host", "0.0.0.0"]
