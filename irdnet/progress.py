"""Progress bars on stderr, shown in a terminal or a notebook and nowhere else."""

import sys

from tqdm import tqdm


def progress(description: str, total: int, unit: str) -> tqdm:
    """A bar with the time left. It appears only once the work has taken a second."""
    watched = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    return tqdm(desc=description, total=total, unit=unit, leave=False, delay=1, disable=not watched)
