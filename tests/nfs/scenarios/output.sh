# shellcheck shell=sh
# Every way of reading a log gives all of it, on hosts that had looked for it before it existed.
start_coordinator head
start_worker node1
trainer <<'END'
echo "said by $1"
echo "warned by $1" >&2
END

log_route() {
  token=$(cat "$EXPORT/home/.local/state/seedbed/read.token")
  on head wget -q -O- --header "Authorization: Bearer $token" \
    "http://127.0.0.1:7480/api/v1/runs/$(cat "$EXPORT/run/.seedbed/id")/tasks/0/log"
}

ask workers drain node1 >/dev/null 2>&1
start exec login seedbed exec --run-dir exec -- sh train.sh exec
start run login seedbed run --no-monitor --run-dir run --seeds 1,2 -- sh train.sh '{seed}'
for job in exec run; do await grep -q 'waiting for' $job.err; done
start attach spare seedbed attach run
start logs node2 seedbed logs -f run train_0
await grep -q 'waiting for' attach.err
for machine in login spare node2; do
  on $machine ls exec/logs run/logs >/dev/null # Their attributes are now trusted for 30 s.
  on $machine cat exec/logs/train_0.stdout.txt run/logs/train_0.stdout.txt \
    run/logs/train_1.stderr.txt 2>/dev/null && fail "a log exists already"
done
log_route | grep -q '"exists": *false' || fail "the route has a log already"
ask workers undrain node1 >/dev/null 2>&1

for job in exec run attach logs; do finish $job; done
log_route | grep -q 'said by 1' || fail "the route lacks the log"
expect exec.out 'said by exec'
grep -qx 'warned by exec' exec.err || fail "exec lost standard error"
expect logs.out 'said by 1'
for job in run attach; do
  [ "$(cat $job.out $job.err | grep -c '\] \(said\|warned\) by')" = 4 ] || fail "$job lost lines"
done

# Megabytes that reach the server in bursts while they are being read.
trainer <<'END'
for burst in 1 2 3 4 5 6; do
  seq "${burst}00000" "${burst}99999"
  sync -d /proc/self/fd/1
done
END
start bursts login seedbed exec -- sh train.sh
finish bursts
seq 100000 699999 | cmp - bursts.out || fail "exec garbled a long output"
