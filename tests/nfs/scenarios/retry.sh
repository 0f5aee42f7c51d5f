# shellcheck shell=sh
# A retry on another host resumes from the checkpoint, though that host remembers an empty folder.
start_coordinator head
start_worker node1
trainer <<'END'
echo "attempt $SEEDBED_ATTEMPT on $(hostname) from ${2:+$(cat "$2")}."
[ "$SEEDBED_ATTEMPT" = 2 ] && exit
touch "$LOCAL/started"
gate save
echo 'step 7' >"$SEEDBED_DIR/last.ckpt"
exit 1
END

start run login seedbed run --no-monitor --run-dir run --seeds 1 --max-retries 1 \
  --resume-args '{checkpoint}' -- sh train.sh '{seed}'
await test -e started
start_worker node2
ask workers drain node1 >/dev/null 2>&1
on node2 sh -c 'ls run/train_0; cat run/logs/*; ! test -e run/train_0/last.ckpt' >/dev/null
touch save

finish run
expect "$EXPORT/run/logs/train_0.stdout.txt" 'attempt 1 on node1 from .
attempt 2 on node2 from step 7.'
[ "$(grep -c '\] attempt' run.out)" = 2 ] || fail "run lost lines"
