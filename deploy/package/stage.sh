#!/bin/bash
# stage.sh PROGRAM PREFIX: installs the program and all that goes with it, and lists the files.
# Every package, and `cmake --install`, holds what this makes.
set -euo pipefail
program=$(readlink -f "$1")
prefix=$2
cd "$(dirname "$0")/../.."
[[ $prefix == /* ]] || prefix=$OLDPWD/$prefix
umask 022

# put PATH [MODE], from standard input. A running program is replaced, not overwritten.
put() {
  install -D -m "${2-644}" /dev/stdin "$prefix/$1"
  echo "$prefix/$1"
}

put bin/seedbed 755 <"$program"
"$program" manual | gzip -9n | put share/man/man1/seedbed.1.gz
"$program" completion bash | put share/bash-completion/completions/seedbed
"$program" completion zsh | put share/zsh/site-functions/_seedbed
"$program" completion fish | put share/fish/vendor_completions.d/seedbed.fish
for unit in deploy/systemd/system/*; do put "lib/systemd/system/${unit##*/}" <"$unit"; done
for unit in deploy/systemd/user/*; do put "share/systemd/user/${unit##*/}" <"$unit"; done

shopt -s nullglob
for file in README* LICENSE* docs/*.{md,png} configs/cartpole/*.py \
  deploy/{container,kubernetes,prometheus,slurm}/*; do
  mode=644
  [[ -x $file ]] && mode=755
  put "share/doc/seedbed/$file" $mode <"$file"
done
