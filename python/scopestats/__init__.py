"""A profiler for runtimes: which scope exhausted a bounded resource, and what would be enough."""

from ._core import VERSION as __version__
from ._core import count, count_max, enabled, scope, tag, trigger
from ._paths import prefix
from .errors import Error, InputError, StateError, SystemCallError, UnavailableError
from .figures import Holder, Peak, PoolSummary, Timing
from .hooks import Pool, span
from .recording import Profile, Recording, profile
from .summary import Summary, View

__all__ = [
    "Error",
    "Holder",
    "InputError",
    "Peak",
    "Pool",
    "PoolSummary",
    "Profile",
    "Recording",
    "StateError",
    "Summary",
    "SystemCallError",
    "Timing",
    "UnavailableError",
    "View",
    "__version__",
    "count",
    "count_max",
    "enabled",
    "prefix",
    "profile",
    "scope",
    "span",
    "tag",
    "trigger",
]
