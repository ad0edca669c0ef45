"""Turning profiling on and off."""

from __future__ import annotations

import functools
import json
import os
import threading
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Literal

from . import _core, _threads  # noqa: F401 (so that no hook has to load it)
from ._errors import InputError, StateError, SystemCallError, UnavailableError
from ._settings import Setting, words
from ._stamp import Stamp
from ._summary import EXTRA_VIEWS, Summary

Level = Literal["off", "basic", "advanced"]
# In the order of their numbers in the C interface.
_LEVELS: tuple[Level, ...] = ("off", "basic", "advanced")

# A run's summary must be taken before another thread begins the next run.
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


@dataclass(frozen=True, repr=False)
class Profile:
    """How much to record. It is falsy if that is nothing, which is the default."""

    level: Level = "off"
    # The library then reads the switch itself, which may also say to stand by.
    _is_from_env: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        if self.level not in _LEVELS:
            raise InputError(f"the level {self.level!r} is not one of {', '.join(_LEVELS)}")

    @classmethod
    def Off(cls) -> Profile:
        """Nothing."""
        return cls("off")

    @classmethod
    def Basic(cls) -> Profile:
        """All but the scopes that are marked as advanced."""
        return cls("basic")

    @classmethod
    def Advanced(cls) -> Profile:
        """Everything."""
        return cls("advanced")

    @classmethod
    def from_env(cls, default: Profile | None = None) -> Profile:
        """What SCOPESTATS and the other variables ask for. If that is no run, `default` or off."""
        level = _core.env_level()
        return cls(_LEVELS[level], True) if level else default or cls.Off()

    def __bool__(self) -> bool:
        return self.level != "off"

    def __repr__(self) -> str:
        return f"Profile.{self.level.capitalize()}()"


def profile(level: Profile | None = None, /, **settings: Setting) -> Recording:
    """Profiles a `with` block, at `level` or else as the environment says.

    `settings` are the recorder's flags, such as `out="runs/a"` and `ring_size="1M"`.
    """
    if not isinstance(level, (Profile, type(None))):
        raise TypeError(f"the level must be a Profile, such as Profile.Basic(), not {level!r}")
    if "level" in settings:
        raise TypeError("the level is the first argument, as in profile(Profile.Basic())")
    given = words(settings)
    # Even if profiling stays off, so that turning it on breaks no program.
    for key, value in given.items():
        try:
            _core.check_setting(key, os.fsencode(value))
        except InputError as error:
            raise InputError(str(error).replace(key, key.replace("-", "_"), 1)) from None
    return Recording(level, given)


class Recording:
    """One block that is profiled. `path` is its trace, or None if it has none."""

    def __init__(self, level: Profile | None, settings: dict[str, str]) -> None:
        self.path: Path | None = None
        self._stamp: Stamp | None = None
        self._level = level
        self._settings = settings
        self._is_entered = False
        self._is_owner = False
        # The process in which the run is on, while the block lasts.
        self._pid: int | None = None
        self._frozen = Summary._of_no_run("the block has not begun")

    def __enter__(self) -> Recording:
        if self._is_entered:
            raise StateError("this block has been entered before; call profile() for each")
        self._is_entered = True
        level = Profile.from_env() if self._level is None else self._level
        if not level:
            self._frozen = Summary._of_no_run("profiling was off")
        else:
            with _lock:
                self._begin(level)
        return self

    def _begin(self, level: Profile) -> None:
        if (path := _core.trace_path()) is None:
            flags = [f"--scope-stats-{key}={value}" for key, value in self._settings.items()]
            if not level._is_from_env:
                flags += [f"--scope-stats-level={level.level}", "--enable-scope-stats"]
            _core.start(*map(os.fsencode, flags))
            path = _core.trace_path()
            self._is_owner = path is not None
        elif self._settings or not level._is_from_env:
            warnings.warn(
                f"a run is on already, and goes on into {path}; "
                "this block has that run's settings and figures",
                RuntimeWarning,
                stacklevel=3,
            )
        if path is None:
            self._frozen = Summary._of_no_run("the setting `ranks` leaves this process out")
        else:
            self.path, self._pid = Path(path), os.getpid()
            self._frozen = Summary._of_no_run("the run belongs to the process that forked this one")

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._pid != os.getpid():
            return
        with _lock:
            try:
                if self._is_owner:
                    _core.stop()
                    self._stamp = Stamp(self)
            except SystemCallError:
                # The library has printed it, and the block's own exception matters more.
                if error is None:
                    raise
            finally:
                self._frozen, self._pid = self._take_summary(), None

    def summary(self) -> Summary:
        """The figures so far, or once the block has ended, its final ones."""
        with _lock:
            return self._take_summary() if self._pid == os.getpid() else self._frozen

    def __fspath__(self) -> str:
        """So that `load` and the others take it as a run."""
        if self.path is None:
            raise UnavailableError(f"there is no trace: {self._frozen.reason}")
        if self._stamp:
            self._stamp.check()
        return str(self.path)

    def __repr__(self) -> str:
        if self.path is None:
            return f"<Recording with no trace: {self._frozen.reason}>"
        return f"<Recording {'into' if self._pid == os.getpid() else 'in'} {self.path}>"

    def _repr_html_(self) -> str:
        from ._traces import load

        return load(self)._repr_html_() if self.path else self.summary()._repr_html_()

    def _take_summary(self) -> Summary:
        if (path := _core.trace_path()) is not None and Path(path) != self.path:
            return Summary._of_no_run("its run was ended elsewhere, and another has begun")
        text, whole, *views = _core.take_summary(*map(str.encode, EXTRA_VIEWS))
        document = json.loads(whole)
        document["views"].update(zip(EXTRA_VIEWS, map(json.loads, views)))
        return Summary(document, functools.partial(str, text))
