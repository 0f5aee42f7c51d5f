# shellcheck shell=sh
# The program in the shared home is overwritten and then replaced, under a pool's seeds and under
# an embedded run's. Each run's last seed has yet to start.
start_coordinator head
start_worker node1
trainer <<'END'
echo "$1" >>"$LOCAL/starts.txt"
gate "end$1"
echo '{"step": 1, "score": 1}' >"$SEEDBED_DIR/metrics.jsonl"
END
# A client drops what it has cached of a file when it opens it and finds it changed.
let_all_notice() {
  for machine in login head node1 node2; do on $machine head -c 1 home/bin/seedbed >/dev/null; done
}

start pooled login seedbed run --run-dir pooled --seeds 1-3 --num-cpus 1.5 --monitor-key score -- \
  sh train.sh '{seed}'
start embedded node2 seedbed run --local --run-dir embedded --seeds 4,5 --num-cpus 0.6 \
  --monitor-key score -- sh train.sh '{seed}'
await have_started 1 2 4

# Another program stands for a build whose bytes all differ.
on spare sh -c 'cat /bin/busybox >home/bin/seedbed'
let_all_notice
touch end1 end4
await have_started 1 2 3 4 5
# The worker starts a monitor of its own build.
touch end6
ask run --quiet --run-dir later --seeds 6 --num-cpus 0.5 --monitor-key score -- sh train.sh '{seed}'

on spare sh -c 'cp /bin/seedbed home/bin/new && mv home/bin/new home/bin/seedbed'
let_all_notice
signal USR2 node1
finish node1
start_worker node1
touch end2 end3 end5

finish pooled
finish embedded
have_started 1 2 3 4 5 6 || fail "a seed ran twice"
for run in pooled embedded later; do
  grep -q score "$EXPORT/$run/metrics/summary.json" || fail "the monitor of $run wrote no summary"
  ! grep -q '"outcome": *"\(lost\|failed\)"' "$EXPORT/$run/run.json" || fail "$run lost an attempt"
done
