# The grader, for machines that are not Linux. docs/container.md has the command.
ARG DEBIAN=bookworm
FROM debian:${DEBIAN}-slim

# Debian replaces a version when it corrects it, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates libseccomp2 python3 python3-venv tzdata \
    && rm -rf /var/lib/apt/lists/*

ENV PATH=/opt/rectify/bin:$PATH LANG=C.UTF-8
COPY pyproject.toml README.md /usr/src/rectify/
COPY grader /usr/src/rectify/grader

# What the course needs besides numpy, such as "pandas==2.2.3 matplotlib".
ARG LIBRARIES=""
# Grading tries the sandbox. Without Landlock, the second run also leaves the guests' view of the
# files up to date in the image.
# hadolint ignore=DL3013,SC2086
RUN python3 -m venv /opt/rectify \
    && pip install --no-cache-dir "/usr/src/rectify[instructor,canvas]" $LIBRARIES \
    && grader init /tmp/trial \
    && touch /tmp/trial/work.py \
    && grader grade /tmp/trial/work.py --course /tmp/trial --out /tmp/trial/first \
    && grader grade /tmp/trial/work.py --course /tmp/trial --out /tmp/trial/second \
    && rm -rf /tmp/trial

# It stays root, which can confine student code on a kernel without Landlock too.
WORKDIR /course
ENTRYPOINT ["grader"]
CMD ["--help"]
