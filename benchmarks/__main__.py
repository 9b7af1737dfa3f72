"""``python -m benchmarks [task ...]`` times each side in turn, and updates the table."""

import sys

import pandas as pd

from benchmarks import commands, features, training
from irdnet.device import Hardware
from irdnet.files import home, write_atomic
from irdnet.report import cost

TASKS = {
    "irdnet-epoch": training.irdnet_epoch,
    "irdnet-scaling": training.irdnet_scaling,
    "irdnet-fold": training.irdnet_fold,
    "irdnet-grid": training.irdnet_grid,
    "bigcn-step": training.bigcn_step,
    "encode": features.encode,
    "predict": features.predict,
    "paraphrase": features.paraphrase,
    "startup": commands.startup,
    "commands": commands.commands,
}
COLUMNS = ["task", "device", "seconds", "baseline", "baseline_seconds", "speedup", "note"]


def main(names: list[str]) -> None:
    if unknown := set(names) - TASKS.keys():
        sys.exit(f"The tasks are {', '.join(TASKS)}; not {min(unknown)}.")
    hardware = Hardware.detect()
    usual = [name for name in TASKS if name != "irdnet-grid" or hardware.device.type == "cuda"]
    for name in names or usual:
        new = pd.DataFrame(TASKS[name]()).assign(device=f"{hardware.name}, {hardware.precision}")
        new = new.assign(speedup=new.baseline_seconds / new.seconds)[COLUMNS]
        print(new.drop(columns="device").to_string(index=False, header=False), flush=True)
        old = cost.benchmarks().reindex(columns=COLUMNS)
        table = pd.concat([old[~(old.task.isin(new.task) & old.device.isin(new.device))], new])
        text = table.to_csv(index=False, float_format="%.5g", lineterminator="\n")
        write_atomic(home() / "results" / "tables" / "benchmarks.csv", text.encode())


if __name__ == "__main__":
    main(sys.argv[1:])
