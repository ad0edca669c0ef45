"""A profiler for runtimes: which scope exhausted a bounded resource, and what would be enough."""

import importlib as _importlib
import typing as _typing

from ._core import VERSION as __version__
from ._core import count, count_max, enabled, scope, tag, trigger
from ._paths import prefix
from .errors import Error, InputError, StateError, SystemCallError, UnavailableError
from .figures import Holder, Peak, PoolSummary, Timing
from .hooks import Pool, span
from .recording import Profile, Recording, profile
from .rows import Rows
from .summary import Summary, View

# The analysis is imported at its first use, so that a program that only records starts sooner.
if _typing.TYPE_CHECKING:
    from ._command import AnalysisWarning
    from .comparison import Diff, diff
    from .histograms import Histogram, histogram
    from .page import Page
    from .sizing import Capacity, capacity
    from .sweeps import Sweep, sweep
    from .traces import Trace, load
else:
    _MODULES = {
        "AnalysisWarning": "._command",
        "Diff": ".comparison",
        "diff": ".comparison",
        "Histogram": ".histograms",
        "histogram": ".histograms",
        "Page": ".page",
        "Capacity": ".sizing",
        "capacity": ".sizing",
        "Sweep": ".sweeps",
        "sweep": ".sweeps",
        "Trace": ".traces",
        "load": ".traces",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(_MODULES[name], __name__), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULES]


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
