#!/bin/bash
# A machine for the tests of --ssh: namespaces with no network, and a real sshd that serves one
# connection at a time on its standard input. It takes root, and SEEDBED_TEST_SSHD.
#
#   host.sh boot LAB NAME [HIDDEN...]   runs until it is killed, which is the machine's death
#   host.sh connect LAB NAME            ssh's ProxyCommand
#   host.sh enter LAB NAME COMMAND...   runs a command on it
#
# `ssh -F LAB/config NAME` logs in once LAB/NAME/up exists. The machine sees an empty folder in the
# place of each HIDDEN, and has its home in LAB/NAME/home. While LAB/NAME/down exists it cannot be
# reached. If LAB/NAME/line exists, connections go through line.py, with those arguments.
set -eu
self=$(realpath "$0")
action=$1 lab=$2 name=$3
dir=$lab/$name
shift 3

boot() {
  mkdir -p "$dir/home"
  [[ -e $lab/key ]] || ssh-keygen -q -t ed25519 -N '' -f "$lab/key"
  [[ -e $dir/key ]] || ssh-keygen -q -t ed25519 -N '' -f "$dir/key"
  echo "$name $(cut -d' ' -f1,2 "$dir/key.pub")" >>"$lab/known_hosts"
  cat >"$lab/config" <<END
ProxyCommand "$self" connect "$lab" %h
User root
IdentityFile "$lab/key"
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile "$lab/known_hosts"
GlobalKnownHostsFile /dev/null
END
  echo "Authorized use only" >"$dir/banner"
  cat >"$dir/sshd_config" <<END
HostKey "$dir/key"
AuthorizedKeysFile "$lab/key.pub"
Banner "$dir/banner"
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
END
  printf '%s\n' "root:*:0:0::$dir/home:/bin/bash" "sshd:*:99:99::/run/sshd:/bin/false" >"$dir/passwd"
  echo "root:*:::::::" >"$dir/shadow"
  echo $$ >"$dir/pid"
  exec unshare --mount --net --uts --pid --fork --kill-child --mount-proc "$self" init "$lab" "$name" "$@"
}

init() {
  hostname "$name"
  ip link set lo up
  mount --bind "$dir/passwd" /etc/passwd
  mount --bind "$dir/shadow" /etc/shadow
  cd /
  for hidden in /run "$@"; do mount -t tmpfs tmpfs "$hidden"; done
  mkdir -m 755 /run/sshd
  touch "$dir/up"
  sleep infinity &
  wait
}

enter() {
  local ns
  ns=/proc/$(<"$dir/pid")/ns
  exec nsenter --mount="$ns/mnt" --net="$ns/net" --uts="$ns/uts" --pid="$ns/pid_for_children" "$@"
}

connect() {
  if [[ -e $dir/down || ! -e $dir/up ]]; then
    echo "connect to host $name: No route to host" >&2
    exit 1
  fi
  local line=()
  # shellcheck disable=SC2207 # its words are the arguments
  [[ ! -e $dir/line ]] || line=(python3 "${self%/*}/line.py" "$dir" $(<"$dir/line") --)
  exec "${line[@]}" "$self" enter "$lab" "$name" \
    env LD_LIBRARY_PATH="${SEEDBED_TEST_SSHD%/*/*}/lib/$(uname -m)-linux-gnu" \
    "$SEEDBED_TEST_SSHD" -i -f "$dir/sshd_config" -E "$dir/sshd.log"
}

"$action" "$@"
