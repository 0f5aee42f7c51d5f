# shellcheck shell=sh
# What a scenario is written with. It runs under `sh -e` on the NFS server, and has only BusyBox.
# Its machines are login, head, spare, node1 and node2. They see $NFS, which holds a home with the
# program in it, and which the server has as $EXPORT. They also share $LOCAL, which is not on NFS:
# the scenario starts there, and if it fails, each file there that has a dot in its name is shown.
export NFS="/nfs/$SCENARIO" LOCAL="/run/$SCENARIO"
EXPORT=/export/$SCENARIO
mkdir -p "$LOCAL" "$EXPORT/home/bin"
cp /bin/seedbed "$EXPORT/home/bin/"
cd "$LOCAL" || exit

fail() {
  echo "$SCENARIO: $*"
  exit 1
}

# await COMMAND...: until it succeeds. Everything is ten or more times slower here than outside.
await() {
  deadline=$(($(date +%s) + 150))
  until "$@" >/dev/null 2>&1; do
    [ "$(date +%s)" -lt $deadline ] || fail "never true: $*"
    sleep 0.5
  done
}

# expect FILE TEXT: the file has just that.
expect() { [ "$(cat "$1")" = "$2" ] || fail "$1 should hold: $2"; }

# on MACHINE COMMAND...: runs it there, in $NFS.
on() (start_here "$@")
start_here() {
  machine=$(cat "/run/$1.machine") && shift
  # shellcheck disable=SC2016
  exec nsenter -t "$machine" -m -n -u \
    sh -c 'cd "$NFS" && HOME=$NFS/home PATH=$NFS/home/bin:$PATH exec env "$@"' sh "$@"
}

# start JOB MACHINE COMMAND...: the same in the background, with its output in JOB.out and JOB.err.
start() {
  job=$1 && shift
  (start_here "$@") >"$job.out" 2>"$job.err" &
  echo $! >"$job-pid"
}
signal() { kill "-$1" "$(cat "$2-pid")"; }
has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$(cat "$1-pid")/status"; }
# finish JOB [STATUS]: it comes to exit with that status, by default 0.
finish() {
  await has_ended "$1"
  status=0 && wait "$(cat "$1-pid")" || status=$?
  [ $status = "${2-0}" ] || fail "$1 exited with status $status"
}

# unplug MACHINE, plug MACHINE: it loses, and regains, both the network and the file system.
unplug() { /sbin/ip link set "$1-link" down; }
plug() { /sbin/ip link set "$1-link" up; }

# ask ARG...: seedbed, from a local disk and on a machine that has no other part to play.
ask() { on spare /bin/seedbed "$@"; }

start_coordinator() {
  start "$1" "$1" seedbed coordinator --listen 0.0.0.0:7420 --http 127.0.0.1:7480 --worker-timeout 20s
  await grep -q listening "$1.out" "$1.err"
}
worker_is() { ask workers | grep -q "^$1 .*$2"; }
start_worker() {
  start "$1" "$1" seedbed worker --cpus 4 --gpus 0
  await worker_is "$1" ready
}

# trainer <SCRIPT: writes train.sh, in which `gate NAME` waits until the scenario makes that file.
trainer() {
  # shellcheck disable=SC2016
  { echo 'gate() { until [ -e "$LOCAL/$1" ]; do sleep 0.5; done; }' && cat; } >"$EXPORT/train.sh"
}
# have_started SEED...: starts.txt has just those lines, once each.
have_started() { [ "$(sort starts.txt | xargs)" = "$*" ]; }
