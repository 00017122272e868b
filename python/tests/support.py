"""What the tests share."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
COMMAND = [sys.executable, "-m", "ruleout"]
ELIGIBLE = "age >= 65 or plan = gold and tenure >= 10 or income < 24000 and region in {north, east}"


def run_json_command(*arguments: object) -> dict[str, Any]:
    """What the command line prints with --json."""
    process = subprocess.run([*COMMAND, *map(str, arguments), "--json"], capture_output=True, text=True)
    assert process.returncode in (0, 1), process.stderr
    return dict(json.loads(process.stdout))
