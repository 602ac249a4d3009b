"""A folder of src/ includes only from those above it, and decisions stay free of I/O."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ORDER = re.findall(r"^muster_layer\((\w+)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
PURE = ORDER[: ORDER.index("net")]
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)
IMPURE_HEADER = re.compile(
    r"(thread|mutex|future|fstream|iostream|filesystem|unistd\.h)$|(sys|curl|spdlog)/|boost/(asio|beast)"
)
# Every thread shares the table of Symbols. Its lock can change no result.
EXEMPT = {("base/symbol.cpp", "mutex")}
CLOCK = re.compile(r"_clock::now\(")


def include_faults(layer, quote, header):
    if quote == "<" and header.split("/")[0] not in ORDER:
        if layer in PURE and IMPURE_HEADER.match(header):
            yield f"includes <{header}>, but {layer}/ does no I/O"
    elif ".." in header or header.split("/")[0] not in ORDER[: ORDER.index(layer) + 1]:
        yield f"includes {header}, which is not in or above {layer}/"


def faults(src):
    for file in sorted(path for path in src.rglob("*") if path.suffix in (".h", ".cpp")):
        name = file.relative_to(src)
        layer, text = name.parts[0], file.read_text()
        if layer not in ORDER:
            yield f"{name} is in no layer of CMakeLists.txt"
            continue
        for quote, header in INCLUDE.findall(text):
            if (str(name), header) not in EXEMPT:
                yield from (f"{name} {fault}" for fault in include_faults(layer, quote, header))
        if layer in PURE and CLOCK.search(text):
            yield f"{name} reads a clock, but {layer}/ is given the time"


def test_the_sources_keep_to_their_layers():
    assert (ROOT / "src/base/json.h").exists()
    assert list(faults(ROOT / "src")) == []


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("engine/a.cpp", '#include "kube/writer.h"', "not in or above engine/"),
        ("engine/a.cpp", "#include <kube/writer.h>", "not in or above engine/"),
        ("base/a.h", '#include "base/../api/meta.h"', "not in or above base/"),
        ("controllers/jobs/a.h", '#include "sandbox/kubelet.h"', "not in or above controllers/"),
        ("fit/a.cpp", "#include <thread>", "does no I/O"),
        ("lifecycle/a.cpp", "auto t = std::chrono::system_clock::now();", "reads a clock"),
        ("misc/a.cpp", "", "in no layer"),
    ],
)
def test_a_planted_violation_is_found(tmp_path, file, text, fault):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(text)
    [found] = faults(tmp_path)
    assert found.startswith(file) and fault in found
