"""What the user has asked of `tcam caption`."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class CaptionRequest:
    where: str | None = None
    search: str | None = None
    limit: int | None = None
    force: bool = False
    dry_run: bool = False
    verbose: bool = False
