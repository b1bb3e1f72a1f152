"""Every benchmark, one after another, or those that are named."""

import subprocess
import sys
from pathlib import Path

scripts = sorted(Path(__file__).parent.glob("[a-z]*.py"))
names = sys.argv[1:] or [path.stem for path in scripts if "\ndef main(" in path.read_text("utf-8")]
failed = [name for name in names if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
