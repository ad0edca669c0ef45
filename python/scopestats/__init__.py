"""A profiler for runtimes: which scope exhausted a bounded resource, and what would be enough."""

from ._command import AnalysisWarning
from .comparison import Diff, diff
from .errors import Error, InputError, StateError, SystemCallError, UnavailableError
from .figures import Holder, Peak, PoolSummary, Timing
from .histograms import Histogram, histogram
from .page import Page
from .rows import Rows
from .sizing import Capacity, capacity
from .summary import Summary, View
from .sweeps import Sweep, sweep
from .traces import Trace, load

__all__ = [
    "AnalysisWarning",
    "Capacity",
    "Diff",
    "Error",
    "Histogram",
    "Holder",
    "InputError",
    "Page",
    "Peak",
    "PoolSummary",
    "Rows",
    "StateError",
    "Summary",
    "Sweep",
    "SystemCallError",
    "Timing",
    "Trace",
    "UnavailableError",
    "View",
    "capacity",
    "diff",
    "histogram",
    "load",
    "sweep",
]
