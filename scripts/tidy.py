"""Runs clang-tidy on the build's unity batches, and remembers by content which ones passed."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-Wno-error", f"--config-file={ROOT}/.clang-tidy"]
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Batch:
    file: Path
    command: str

    @property
    def name(self) -> str:
        target = re.search(r"CMakeFiles/([^/]+)\.dir/", self.command)
        return f"{target[1] if target else ''}/{self.file.stem}"

    @property
    def sources(self) -> list[Path]:
        return includes(self.file) if self.file.name.startswith("unity_") else [self.file]


@cache
def includes(file: Path) -> list[Path]:
    """The project's own files that `file` includes directly."""
    found = []
    for name in INCLUDE.findall(file.read_text()):
        places = (folder / name for folder in (file.parent, ROOT / "src", ROOT))
        found += [place.resolve() for place in places if place.is_file()][:1]
    return found


def reachable(start: list[Path]) -> set[Path]:
    seen: set[Path] = set()
    pending = list(start)
    while pending:
        file = pending.pop()
        if file not in seen:
            seen.add(file)
            pending += includes(file)
    return seen


def fingerprint(batch: Batch, version: str) -> str:
    """Covers what the verdict depends on, but not where the checkout lies."""
    files = [ROOT / ".clang-tidy", *sorted(reachable(batch.sources))]
    parts = [version, *TIDY, batch.command, *(f"{file}\n{file.read_text()}" for file in files)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def check(batch: Batch, build: Path, stamp: Path) -> bool:
    started = time.monotonic()
    command = [*TIDY, "-p", str(build), str(batch.file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    passed = result.returncode == 0
    report = f"{'ok' if passed else 'FAILED'} {batch.name} ({time.monotonic() - started:.0f} s)"
    print(report if passed else f"{report}\n{result.stdout or result.stderr}", flush=True)
    if passed:
        stamp.touch()
    return passed


def find_batches(build: Path, folders: list[Path]) -> list[Batch]:
    entries = json.loads((build / "compile_commands.json").read_text())
    batches = [Batch(Path(entry["file"]).resolve(), entry["command"]) for entry in entries]
    wanted = [folder.resolve() for folder in folders]
    return [
        batch
        for batch in batches
        if any(source.is_relative_to(folder) for source in batch.sources for folder in wanted)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()

    arguments.cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY[0], "--version"], text=True).splitlines()[0]
    batches = find_batches(arguments.build, arguments.folders)
    stamps = {batch: arguments.cache / fingerprint(batch, version) for batch in batches}
    stale = [batch for batch in batches if not stamps[batch].exists()]
    print(f"{len(stale)} of {len(batches)} batches changed since they last passed", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda batch: check(batch, arguments.build, stamps[batch]), stale))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
