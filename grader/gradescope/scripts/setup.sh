#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail

top=${AUTOGRADER:-/autograder}
home=$top/rectify
cd "$top/source"
series=$(<python-version)

install_packages() {
  if command -v apt-get >/dev/null; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"
  else
    dnf install -y -q "$@"
  fi
}

# Each of these makes the environment, or fails. Another Python than the course's could alter grades.
with_python() {
  command -v "$1" >/dev/null && "$1" -m venv --clear "$home/venv"
}

with_download() {
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip || return
  python3 -m pip install --quiet --upgrade --target "$home/uv" 'uv>=0.8' || return
  export UV_PYTHON_INSTALL_DIR=$home/python
  "$home/uv/bin/uv" python install --no-bin "$series" &&
    with_python "$("$home/uv/bin/uv" python find --managed-python "$series")"
}

# For images whose own Python is too old even to install uv.
with_package() {
  { install_packages "python$series-venv" || install_packages "python$series"; } &&
    with_python "python$series"
}

with_python "python$series" || with_download || with_package || {
  echo "Python $series could not be installed. Choose a newer base image." >&2
  exit 1
}
python=$home/venv/bin/python

"$python" -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null ||
  install_packages libseccomp2 || install_packages libseccomp

# The course's own libraries are pinned in any case. The rest may not exist for this machine.
pip=("$python" -m pip install --quiet --no-cache-dir --requirement requirements.txt)
"${pip[@]}" --constraint constraints.txt || {
  echo "Installing again, with only the course's own libraries pinned." >&2
  "${pip[@]}"
}
# Student code cannot write bytecode, and would compile the standard library at each import.
"$python" -m compileall -qq -x '/(tests?|[a-z]+-packages)/' \
  "$("$python" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" || true

"$python" -P -m grader.gradescope try "$top"
