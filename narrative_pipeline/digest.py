"""Content hashes that stay the same across processes, machines and releases."""

import json
from typing import Any

from xxhash import xxh3_128_hexdigest


def digest(*parts: Any) -> str:
    """Hash anything that JSON can hold."""
    return xxh3_128_hexdigest(json.dumps(parts, sort_keys=True, default=str).encode())
