"""Apical: the left ventricle and the mitral valve in apical echocardiography cine.

Research software, not a medical device. Each name is imported on first use, so that
`import apical` is quick; none of them imports PyTorch.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from apical.assess.study import Study
    from apical.cine.read import read
    from apical.core.body import Body
    from apical.core.clip import Clip
    from apical.core.errors import ApicalError, RefusedError, UnwrittenError
    from apical.core.findings import Finding
    from apical.core.measurement import Beat, Measurement
    from apical.core.segmentation import Segmentation
    from apical.core.valve import Valve
    from apical.observe.valve.rnmf import rnmf
    from apical.observe.valve.segment import paper_method, segment_valve
    from apical.observe.ventricle.segment import segment
    from apical.results.results import Results
    from apical.run.analysis import Analysis
    from apical.run.analyze import analyze
    from apical.run.opening import open_results
    from apical.run.study import analyze_study

# ONNX Runtime reports to its maker over the network, unless it is told not to before it is loaded.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.0"
__all__ = [
    "Analysis",
    "ApicalError",
    "Beat",
    "Body",
    "Clip",
    "Finding",
    "Measurement",
    "RefusedError",
    "Results",
    "Segmentation",
    "Study",
    "UnwrittenError",
    "Valve",
    "analyze",
    "analyze_study",
    "open_results",
    "paper_method",
    "read",
    "rnmf",
    "segment",
    "segment_valve",
]
_HOMES = {
    "Analysis": "run.analysis",
    "ApicalError": "core.errors",
    "Beat": "core.measurement",
    "Body": "core.body",
    "Finding": "core.findings",
    "RefusedError": "core.errors",
    "Results": "results.results",
    "UnwrittenError": "core.errors",
    "open_results": "run.opening",
    "Clip": "core.clip",
    "Measurement": "core.measurement",
    "Segmentation": "core.segmentation",
    "Valve": "core.valve",
    "Study": "assess.study",
    "analyze": "run.analyze",
    "analyze_study": "run.study",
    "paper_method": "observe.valve.segment",
    "read": "cine.read",
    "rnmf": "observe.valve.rnmf",
    "segment": "observe.ventricle.segment",
    "segment_valve": "observe.valve.segment",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'apical' has no attribute {name!r}")
    return getattr(import_module(f"apical.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
