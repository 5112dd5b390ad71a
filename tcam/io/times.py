"""Times, which are all kept in UTC."""

import re
from datetime import UTC, datetime


def parse_time(value: str | datetime) -> datetime:
    """ISO 8601. A time with no zone is UTC."""
    if isinstance(value, str):
        value = datetime.fromisoformat(re.sub(r"^(\d{4})[/.](\d\d)[/.](\d\d)", r"\1-\2-\3", value.removesuffix(" UTC")))
    return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
