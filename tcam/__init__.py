"""Track and Caption Any Motion. The names in `__all__` are the public API; the modules below are not."""

import os
from typing import TYPE_CHECKING, Any

from tcam.errors import TcamError

if TYPE_CHECKING:
    from tcam.api import Findings, Index, Match, ObjectFrame, build_index, describe, open_index

__all__ = ["Findings", "Index", "Match", "ObjectFrame", "TcamError", "build_index", "describe", "open_index"]

# Left alone, PyTorch gives some products on a GPU to Triton, which needs a C compiler. It reads this as it is imported.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")


def __getattr__(name: str) -> Any:
    """They bring in pandas, which `tcam --help` should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'tcam' has no attribute {name!r}")
    from tcam import api

    return getattr(api, name)
