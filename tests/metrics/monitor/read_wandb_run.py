"""Prints the offline wandb run under a folder as JSON. Uses wandb's internal reader."""

import json
import sys
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record
from wandb.sdk.internal.datastore import DataStore

(path,) = Path(sys.argv[1]).glob("wandb/offline-run-*/run-*.wandb")
store = DataStore()
store.open_for_scan(str(path))
found = {"rows": []}
while (data := store.scan_data()) is not None:
    record = Record.FromString(data)
    if record.HasField("run"):
        run = record.run
        found["run"] = [run.project, run.run_group, run.display_name, run.run_id]
    if record.HasField("history"):
        items = record.history.item
        found["rows"].append({i.key or i.nested_key[0]: json.loads(i.value_json) for i in items})
print(json.dumps(found))
