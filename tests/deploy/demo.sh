#!/bin/bash
# demo.sh PREFIX [TRAINER_ARG...]: runs the cart-pole demo in an empty folder, with only what is
# installed in PREFIX.
set -euo pipefail
prefix=$(readlink -f "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export SEEDBED_HOME=$work/home

"$prefix/bin/seedbed" --version
"$prefix/bin/seedbed" run --local --run-dir run --seeds 1-3 --num-cpus 0.5 --num-gpus 0 -- \
  python3 "$prefix/share/doc/seedbed/configs/cartpole/train.py" --seed '{seed}' --out '{dir}' "${@:2}"
grep -q '"n": 3' run/metrics/summary.json
