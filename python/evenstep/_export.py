"""What `export` returns, and where it finds Zig."""

import os
import shutil
from dataclasses import dataclass
from importlib.util import find_spec


@dataclass(frozen=True, repr=False, kw_only=True)
class Exported:
    """Its fields are those of `evenstep export --json`."""

    files: list[str]
    dt: float
    bytes: int
    operations: int
    retry_operations: int
    tested_steps: int
    fixed_parameters: list[str]
    platforms: list[str]
    has_model_exchange: bool
    text: str

    def __repr__(self) -> str:
        return self.text


def offer_zig() -> None:
    """Points an export at the Zig of the `ziglang` package, whose folder is seldom on the path."""
    spec = find_spec("ziglang")
    if spec and spec.origin and (zig := shutil.which("zig", path=os.path.dirname(spec.origin))):
        os.environ.setdefault("EVENSTEP_ZIG", zig)
