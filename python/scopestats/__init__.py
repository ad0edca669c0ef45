"""A profiler for runtimes: which scope exhausted a bounded resource, and what would be enough."""

from .errors import Error, InputError, StateError, SystemCallError, UnavailableError
from .figures import Holder, Peak, PoolSummary, Timing
from .summary import Summary, View

__all__ = [
    "Error",
    "Holder",
    "InputError",
    "Peak",
    "PoolSummary",
    "StateError",
    "Summary",
    "SystemCallError",
    "Timing",
    "UnavailableError",
    "View",
]
