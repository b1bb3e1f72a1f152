"""Every benchmark, one after another."""

import subprocess
import sys
from pathlib import Path

failed = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if "\ndef main(" in path.read_text("utf-8")
    and subprocess.call([sys.executable, "-m", f"benchmarks.{path.stem}"])
]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
