"""One epoch of Lightning over 8 examples, on CPU. Each rank writes what it saw to rank_N.json."""

import argparse
import json
import os
from pathlib import Path

import lightning
import torch
from lightning.pytorch.loggers import CSVLogger


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
        self.seen = []

    def training_step(self, batch, _):
        self.seen += [int(example) for example in batch]
        loss = self.layer(batch).square().mean()
        self.log("loss", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


parser = argparse.ArgumentParser()
parser.add_argument("--devices", type=int, default=1)
parser.add_argument("--nodes", type=int, default=1)
args = parser.parse_args()
out = Path(os.environ["SEEDBED_DIR"])
lightning.seed_everything(int(os.environ["SEEDBED_SEED"]))

model = Model()
trainer = lightning.Trainer(
    accelerator="cpu",
    devices=args.devices,
    num_nodes=args.nodes,
    max_epochs=1,
    logger=CSVLogger(out),
    log_every_n_steps=1,
    enable_checkpointing=False,
    enable_progress_bar=False,
)
trainer.fit(model, torch.utils.data.DataLoader(torch.arange(8.0).unsqueeze(1)))
(out / f"rank_{trainer.global_rank}.json").write_text(json.dumps(model.seen))
