# shellcheck shell=sh
# The coordinator is killed, and another host takes its database over. Seed 1 ends in between, seed
# 2 runs throughout, and seed 3 has yet to start.
start_coordinator head
start_worker node1
trainer <<'END'
echo "$1" >>"$LOCAL/starts.txt"
gate "end$1"
echo "ended $1"
END

start run login seedbed run --no-monitor --run-dir run --seeds 1-3 --num-cpus 2 -- sh train.sh '{seed}'
await have_started 1 2
start rival node2 seedbed coordinator --listen 0.0.0.0:7420 --http off
finish rival 2

signal KILL head
touch end1
await grep -q 'ended 1' "$EXPORT/run/logs/train_0.stdout.txt"
start_coordinator node2
await have_started 1 2 3
touch end2 end3

finish run
have_started 1 2 3 || fail "a seed ran twice"
[ "$(grep -c '\] ended' run.out)" = 3 ] || fail "run lost lines"
