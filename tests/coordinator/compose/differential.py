#!/usr/bin/env python3
"""Compares `seedbed compose` with real Hydra on generated cases. Needs hydra-core 1.3.

Both must print the same config, with the same types and order of keys, or both must refuse.
Each disagreement is printed as a line for regressions.jsonl, with Hydra's answer.
"""

import argparse
import collections
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from datetime import datetime
from pathlib import Path

import yaml
from generate import FAMILIES, make_case
from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf, StringNode
from omegaconf._utils import get_yaml_loader

NOW = "2024-01-02T03:04:05"

# Most of a composition's time goes into Hydra's own node, which no case looks at. This is the
# part of it that Hydra itself needs.
SMALL_HYDRA_NODE = {
    "overrides": {"hydra": [], "task": []},
    "runtime": {
        "choices": {},
        "version_base": StringNode(""),
        **dict.fromkeys(["version", "cwd", "config_sources"]),
    },
    "job": {
        "name": "test",
        "env_copy": [],
        "config_name": None,
        "override_dirname": None,
        "config": {"override_dirname": {"kv_sep": "=", "item_sep": ",", "exclude_keys": []}},
    },
}


def resolved(config):
    return OmegaConf.to_container(config, resolve=True)


def ask_hydra(case):
    """Hydra's result as JSON text, or None if it refuses."""
    try:
        if not case.get("multirun"):
            return json.dumps(resolved(compose("config", case["overrides"])), default=resolved)
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        [jobs] = BasicSweeper.split_arguments(parser.parse_overrides(case["overrides"]), None)
        return json.dumps([resolved(compose("config", job)) for job in jobs])
    except Exception:
        return None


def ask_seedbed(program, folder, case, output_format):
    """What seedbed printed, or None if it refused; any other outcome is an exception."""
    command = [program, "compose", "--config-dir", folder, "--config-name", "config", "--now", NOW]
    command += ["--format", output_format, *(["--multirun"] if case.get("multirun") else [])]
    done = subprocess.run([*command, "--", *case["overrides"]], capture_output=True, timeout=60)
    if done.returncode == 2 and done.stderr and not done.stdout:
        return None
    done.check_returncode()
    return done.stdout.decode()


def seedbed_answers(program, folder, case):
    """Its JSON, and for some cases its YAML as PyYAML and OmegaConf read it, all as JSON text."""
    text = ask_seedbed(program, folder, case, "json")
    if text is None:
        return [None]
    answers = [json.loads(text, object_pairs_hook=dict)]
    if case["name"].startswith(("yaml", "value")):
        text = ask_seedbed(program, folder, case, "yaml")
        answers += [yaml.load(text, loader) for loader in (yaml.SafeLoader, get_yaml_loader())]
    return [json.dumps(answer) for answer in answers]


def write_project(folder, files):
    shutil.rmtree(folder)
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", metavar="PATH/TO/seedbed")
    parser.add_argument("--first", type=int, default=0, help="number of the first case")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--family", choices=FAMILIES, action="append")
    parser.add_argument("--record", action="store_true", help="print the agreements too")
    args = parser.parse_args()
    families = args.family or FAMILIES

    warnings.simplefilter("ignore")
    os.environ["CASE_SET"] = "set"
    tally = collections.Counter()
    with tempfile.TemporaryDirectory() as folder, initialize_config_dir(folder, version_base="1.3"):
        ConfigStore.instance().store("config", SMALL_HYDRA_NODE, group="hydra")
        now = datetime.fromisoformat(NOW)
        OmegaConf.register_new_resolver("now", lambda form: now.strftime(form), replace=True)
        OmegaConf.register_new_resolver("eval", lambda text: eval(text, {}))
        for number in range(args.first, args.first + args.count):
            case = make_case(families[number % len(families)], number)
            write_project(folder, case["files"])
            want = ask_hydra(case)
            wrong = [got for got in seedbed_answers(args.program, folder, case) if got != want]
            tally["disagreed" if wrong else "both refused" if want is None else "same config"] += 1
            if wrong or args.record:
                print(json.dumps({**case, "expect": want}), flush=True)
            if wrong:
                print(f"{case['name']}: seedbed gave {wrong[0]}", file=sys.stderr, flush=True)
    print(dict(tally), file=sys.stderr)
    return 1 if tally["disagreed"] else 0


if __name__ == "__main__":
    sys.exit(main())
