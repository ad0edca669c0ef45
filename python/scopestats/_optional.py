"""The packages that only some calls need."""

import importlib
from typing import Any

from ._errors import UnavailableError


def need(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise UnavailableError(f"this needs {package}: pip install {package}") from error
