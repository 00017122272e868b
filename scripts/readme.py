#!/usr/bin/env python3
"""Make the README's picture and terminal example from a real run of ruleout."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PICTURE = ROOT / "docs" / "pictures" / "learn.svg"
ARGUMENTS = ["learn", "examples/members.csv"]
EXAMPLE = re.compile(r"(?<=<!-- example -->\n).*?(?=<!-- /example -->)", re.DOTALL)


def generate_files() -> dict[Path, str]:
    """Return the expected contents of each generated file."""
    binary = os.environ.get("RULEOUT_BINARY")
    program = [os.path.abspath(binary)] if binary else ["cargo", "run", "--quiet", "-p", "ruleout-cli", "--"]
    with tempfile.TemporaryDirectory() as directory:
        picture_path = Path(directory, PICTURE.name)
        output = subprocess.check_output(
            [*program, *ARGUMENTS, "--picture", str(picture_path)],
            cwd=ROOT,
            encoding="utf-8",
            env={**os.environ, "NO_COLOR": "1"},
        )
        picture = picture_path.read_text(encoding="utf-8")
    example = f"```console\n$ ruleout {' '.join(ARGUMENTS)}\n{output}```\n"
    readme, match_count = EXAMPLE.subn(lambda _: example, README.read_text(encoding="utf-8"))
    if match_count != 1:
        sys.exit("README.md needs one <!-- example --> line, and a <!-- /example --> line after it")
    return {README: readme, PICTURE: picture}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if a file is out of date")
    check = parser.parse_args().check
    for path, text in generate_files().items():
        if not check:
            path.write_text(text, encoding="utf-8", newline="\n")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path.relative_to(ROOT)} is out of date: run scripts/readme.py")


if __name__ == "__main__":
    main()
