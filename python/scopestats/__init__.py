"""A profiler for runtimes: which scope exhausted a bounded resource, and what would be enough."""

from ._command import AnalysisWarning
from ._core import VERSION as __version__
from ._core import count, count_max, enabled, scope, tag, trigger
from ._paths import prefix
from .comparison import Diff, diff
from .errors import Error, InputError, StateError, SystemCallError, UnavailableError
from .figures import Holder, Peak, PoolSummary, Timing
from .histograms import Histogram, histogram
from .hooks import Pool, span
from .page import Page
from .recording import Profile, Recording, profile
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
    "Pool",
    "PoolSummary",
    "Profile",
    "Recording",
    "Rows",
    "StateError",
    "Summary",
    "Sweep",
    "SystemCallError",
    "Timing",
    "Trace",
    "UnavailableError",
    "View",
    "__version__",
    "capacity",
    "count",
    "count_max",
    "diff",
    "enabled",
    "histogram",
    "load",
    "prefix",
    "profile",
    "scope",
    "span",
    "sweep",
    "tag",
    "trigger",
]
