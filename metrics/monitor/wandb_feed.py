"""Logs the monitor's rows to Weights & Biases, in the user's Python.

The one argument is a JSON object of settings. Each line of standard input is a step, a space and a
row. On failure, the last line of standard error is shown to the user.
"""

import json
import os
import sys
from typing import Any

# What a Diffusion Policy config may set under `logging`.
CONFIG_SETTINGS = ("project", "entity", "name", "id", "group", "tags", "notes", "job_type", "mode")


def read_config(path: str) -> "dict[str, Any]":
    if not os.path.exists(path):
        return {}
    import yaml  # Installed with wandb.

    with open(path, encoding="utf-8") as file:
        config = yaml.safe_load(file)
    return config if isinstance(config, dict) else {}


def init_arguments(config: "dict[str, Any]", flags: "dict[str, str]") -> "dict[str, Any]":
    logging = config.get("logging")
    if not isinstance(logging, dict):
        logging = {}
    arguments = {key: logging[key] for key in CONFIG_SETTINGS if logging.get(key) is not None}
    arguments.update({key: value for key, value in flags.items() if value})
    if os.environ.get("WANDB_MODE"):
        arguments.pop("mode", None)
    if "group" in flags and flags["group"].isalnum():
        # A restarted monitor then continues its run.
        arguments.setdefault("id", flags["group"] + "_metrics")
    if "id" in arguments:
        arguments["resume"] = "allow"
    return arguments


def main() -> None:
    # The working directory often has a folder of logs named wandb.
    sys.path = [entry for entry in sys.path if entry]
    import wandb

    settings = json.loads(sys.argv[1])
    root = settings["input"]
    config = read_config(os.path.join(root, "config.yaml"))
    run = wandb.init(
        dir=os.path.join(root, "metrics"),
        config={**config, "output_dir": root},
        **init_arguments(config, settings["flags"]),
    )
    for line in sys.stdin.buffer:
        step, row = line.split(b" ", 1)
        run.log(json.loads(row), step=int(step), commit=True)
    run.finish()


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
