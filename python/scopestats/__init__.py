"""A profiler for runtimes: which scope exhausted a bounded resource, and what would be enough."""

import importlib as _importlib
import typing as _typing

from ._core import VERSION as __version__
from ._core import count, count_max, enabled, scope, tag, trigger
from ._errors import Error, InputError, StateError, SystemCallError, UnavailableError
from ._figures import Timing
from ._hooks import Pool, span
from ._paths import prefix
from ._recording import Profile, Recording, profile
from ._summary import Summary, View

# The analysis is imported at its first use, so that a program that only records starts sooner.
if _typing.TYPE_CHECKING:
    from ._command import AnalysisWarning
    from ._comparison import Diff, diff
    from ._histograms import Histogram, histogram
    from ._sizing import Capacity, capacity
    from ._sweeps import Sweep, sweep
    from ._traces import Trace, load
else:
    _MODULES = {
        "AnalysisWarning": "._command",
        "Diff": "._comparison",
        "diff": "._comparison",
        "Histogram": "._histograms",
        "histogram": "._histograms",
        "Capacity": "._sizing",
        "capacity": "._sizing",
        "Sweep": "._sweeps",
        "sweep": "._sweeps",
        "Trace": "._traces",
        "load": "._traces",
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
    "InputError",
    "Pool",
    "Profile",
    "Recording",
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
