"""The real four-chamber cine that the pydicom package ships."""

from importlib.metadata import distribution
from pathlib import Path


def demo_path() -> Path:
    """Where it is installed. pydicom's own helper may go to the network, so it is not used."""
    name = "pydicom/data/test_files/examples_ybr_color.dcm"
    return Path(str(distribution("pydicom").locate_file(name)))
