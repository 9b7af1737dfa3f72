"""Running notebooks through papermill, which by itself accepts any misspelt parameter."""

import os
import sys
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
from traitlets.config import Config

from irdnet.errors import IrdnetError
from irdnet.files import home
from irdnet.machine import cores


def sources() -> dict[str, Path]:
    return {path.stem: path for path in sorted((home() / "notebooks").glob("*.ipynb"))}


def run(notebook: Path, into: Path, parameters: Mapping[str, Any] | None = None) -> Path:
    """Write the executed notebook into a folder, without what it printed to stderr."""
    target = into / notebook.name
    if target.resolve() == notebook.resolve():
        raise IrdnetError(f"The executed copy would overwrite {notebook}. Choose another folder.")
    known = papermill.inspect_notebook(notebook)
    if not known:
        raise IrdnetError(f"{notebook} has no cell tagged 'parameters'.")
    for name in sorted((parameters or {}).keys() - known.keys()):
        raise IrdnetError(f"{notebook.name} has no parameter {name!r}. It has: {', '.join(known)}.")
    into.mkdir(parents=True, exist_ok=True)
    print(f"Running {notebook.name}", file=sys.stderr)
    try:
        # Private sockets: kernels that start together can otherwise pick the same port.
        with TemporaryDirectory() as sockets:
            executed = papermill.execute_notebook(
                notebook,
                target,
                dict(parameters or {}),
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr if sys.stderr.isatty() else None,  # for progress bars
                # Jupyter interrupts a kernel before it stops it, which the kernel logs as an error.
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
                config=Config(KernelManager=Config(transport="ipc", ip=f"{sockets}/kernel")),
            )
    except papermill.PapermillExecutionError as error:
        raise IrdnetError(f"{notebook.name} failed: {error.ename}: {error.evalue}") from None
    for cell in executed.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(executed, target)
    return target


def run_all(into: Path, side_by_side: bool) -> None:
    """``side_by_side`` suits notebooks that train little or nothing."""
    for stale in into.glob("*.ipynb"):
        if stale.stem not in sources():
            stale.unlink()
    if side_by_side:
        os.environ["OMP_NUM_THREADS"] = "1"
    pool = ProcessPoolExecutor(min(cores(), 8) if side_by_side else 1)
    try:
        list(pool.map(partial(run, into=into), sources().values()))
    finally:
        pool.shutdown(cancel_futures=True)
