# shellcheck shell=sh
# What a host's `sh` reads first, followed by a call of `greet`. The shell has then read all that
# there is, so whatever is sent after one of its answers reaches the program that it runs.

# greet MARK SYSTEM DIGEST BYTES: becomes `seedbed tunnel`, and asks for the program if need be.
greet() {
  mark=$1
  say() { printf '\n%s %s\n' "$mark" "$*"; }
  say hello "$(uname -n) $(cat /proc/sys/kernel/random/boot_id)"
  if [ "$(uname -sm)" != "$2" ]; then
    say foreign "$(uname -sm)"
    exit 1
  fi
  workspace=${SEEDBED_WORKSPACE:-${XDG_CACHE_HOME:-$HOME/.cache}/seedbed}
  program=$workspace/programs/$3/seedbed
  if [ ! -x "$program" ]; then
    draft=$program.$mark
    (umask 077 && mkdir -p "${program%/*}" && : >"$draft") || exit 1
    say lacking
    head -c "$4" >"$draft" && [ "$(wc -c <"$draft")" -eq "$4" ] && chmod 700 "$draft" &&
      mv -f "$draft" "$program"
    rm -f "$draft"
  fi
  touch "${program%/*}"
  exec "$program" tunnel --workspace "$workspace" "$mark"
}
