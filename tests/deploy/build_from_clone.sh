#!/bin/bash
# build_from_clone.sh [CONDA_PREFIX]: has pip clone the last commit and install it in a new virtual
# environment, and runs the demo. Given a conda environment with the packages that docs/install.md
# lists, it builds with those alone. It is a whole build, so ./dev test does not run it.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

inside=()
if (($# > 0)); then inside=(micromamba run --prefix "$1"); fi
url=git+file://$(git -C "$here" rev-parse --show-toplevel)
"${inside[@]}" python3 -m venv "$work/venv"
"${inside[@]}" "$work/venv/bin/pip" install --no-index --no-cache-dir "$url"
"$here/demo.sh" "$work/venv"
