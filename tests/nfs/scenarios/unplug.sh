# shellcheck shell=sh
# A host is unplugged, its seeds restart elsewhere, and the host returns. Seed 1 hangs in a write,
# which may finish, and seed 2 is computing. Neither takes a step once its successor has begun.
start_coordinator head
start_worker node1
trainer <<'END'
echo $$ >"$LOCAL/seed$1-$SEEDBED_ATTEMPT-pid"
until [ -e "$LOCAL/enough" ]; do
  sleep 0.5
  echo "$SEEDBED_ATTEMPT" >>"$LOCAL/steps$1.txt"
  [ "$1" = 2 ] || echo step >>"$SEEDBED_DIR/by$SEEDBED_ATTEMPT"
done
END

start run login seedbed run --no-monitor --run-dir run --seeds 1,2 -- sh train.sh '{seed}'
for seed in 1 2; do await grep -q 1 steps$seed.txt; done
start_worker node2
unplug node1
for seed in 1 2; do await grep -q 2 steps$seed.txt; done
plug node1
for seed in 1 2; do await has_ended seed$seed-1; done
await worker_is node1 ready
touch enough

finish run
for seed in 1 2; do
  [ "$(uniq steps$seed.txt | xargs)" = '1 2' ] || fail "seed $seed had two trainers at once"
done
[ "$(grep -c '"outcome": *"lost"' "$EXPORT/run/run.json")" = 2 ] || fail "two attempts should be lost"
