"""Usage: loggers.py LIBRARY SEED DIR EXPECTED

Logs through a real library, then writes to EXPECTED what that library reads back: for each key,
its [step, value] pairs. A step is null where the library has none.
"""

import json
import os
import random
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

Curves = dict[str, list[tuple[int | None, float]]]


def stable_baselines3(seed: int, folder: Path) -> Curves:
    import numpy as np
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.logger import configure, read_csv
    from stable_baselines3.common.monitor import load_results

    envs = make_vec_env("CartPole-v1", n_envs=4, seed=seed, monitor_dir=str(folder))
    model = PPO("MlpPolicy", envs, n_steps=64, n_epochs=2, seed=seed, device="cpu")
    model.set_logger(configure(str(folder), ["stdout", "csv"]))
    evaluation = EvalCallback(
        make_vec_env("CartPole-v1", seed=seed), eval_freq=64, log_path=str(folder)
    )
    model.learn(1024, callback=evaluation)
    envs.close()

    curves: Curves = {}
    progress = read_csv(str(folder / "progress.csv")).set_index("time/total_timesteps")
    for key, column in progress.items():
        curves[key] = [(int(step), value) for step, value in column.dropna().items()]
    episodes = load_results(str(folder))
    # Its sort leaves episodes that ended in the same microsecond in any order.
    if not episodes["t"].duplicated().any():
        curves["r"] = [(None, value) for value in episodes["r"]]
    arrays = np.load(folder / "evaluations.npz")
    for key in ("results", "ep_lengths"):
        means = arrays[key].mean(axis=1).tolist()
        curves[key] = list(zip(arrays["timesteps"].tolist(), means, strict=True))
    return curves


def mlflow(seed: int, folder: Path) -> Curves:
    import mlflow

    mlflow.set_tracking_uri((folder / "mlruns").as_uri())
    with mlflow.start_run() as run:
        mlflow.log_param("seed", seed)
        for step in range(20):
            mlflow.log_metrics({"loss": random.random(), "val/top 1": random.random()}, step=step)
            mlflow.log_metric("unnumbered", random.random())
    client = mlflow.MlflowClient()
    return {
        key: [
            (None if key == "unnumbered" else metric.step, metric.value)
            for metric in client.get_metric_history(run.info.run_id, key)
        ]
        for key in client.get_run(run.info.run_id).data.metrics
    }


def wandb(seed: int, _folder: Path) -> Curves:
    import wandb
    from wandb.proto.wandb_internal_pb2 import Record
    from wandb.sdk.internal.datastore import DataStore

    # It writes where the seed starts, and enough to fill several of the file's blocks.
    with wandb.init(config={"seed": seed}) as run:
        for step in range(0, 3000, 3):
            run.log({"loss": random.random()}, step=step)
            if step % 300 == 0:
                spread = wandb.Histogram(np_histogram=([1, 2], [0, 1, 2]))
                run.log({"val": {"acc": random.random()}, "spread": spread}, step=step)
        run.summary["best"] = best = random.random()
        path = run.settings.sync_file

    curves: Curves = defaultdict(list, best=[(None, best)])
    store: Any = DataStore()
    store.open_for_scan(path)
    while (data := store.scan_data()) is not None:
        history = Record.FromString(data).history
        for item in history.item:
            key = "/".join(item.nested_key) or item.key
            if not key.startswith(("_", "spread")):
                curves[key].append((history.step.num, json.loads(item.value_json)))
    return curves


def main() -> None:
    library, seed, folder, expected = sys.argv[1:]
    os.environ.update(
        MLFLOW_ALLOW_FILE_STORE="true",
        MLFLOW_DISABLE_TELEMETRY="true",
        WANDB_MODE="offline",
        WANDB_ERROR_REPORTING="false",
    )
    random.seed(int(seed))
    log = {"stable_baselines3": stable_baselines3, "mlflow": mlflow, "wandb": wandb}[library]
    Path(expected).write_text(json.dumps(log(int(seed), Path(folder))))


if __name__ == "__main__":
    main()
