"""Compare the planner's tables with the wheels of a release of vllm-ascend and its vLLM.

    python -m tools.compare_release 0.35.0rc1 [--vllm 0.35.0] [--write]

It prints each difference, and exits with 1 if there is any. With --write, it enters the names that the wheels know in
vllm_names.yml and vllm_ascend_names.yml. docs/extending.md lists the other steps for a new release.
"""

from __future__ import annotations

import argparse
import email
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from ansible_collections.npuops.ascend.plugins.plugin_utils._catalog import catalog, upstream, versions

from . import upstream_names, wheels
from .upstream_names import Names

_HEADER = """---
# The names that each release of {project} added and removed. `tools/compare_release.py --write` writes this file.
"""


def _table_name(project: str) -> str:
    return f"{project.replace('-', '_')}_names"


def _tabled(project: str) -> dict[str, Names]:
    changes = catalog.table(_table_name(project))
    kinds = {kind for each in changes.values() for kind in each}
    return {
        version: {kind: set(upstream.history(_table_name(project), kind)[version]) for kind in kinds}
        for version in changes
    }


def name_differences(project: str, version: str, found: Names) -> Iterator[str]:
    tabled = _tabled(project).get(version)
    if tabled is None:
        yield f"{_table_name(project)}.yml lacks {version}. Run this with --write."
        return
    for kind, names in found.items():
        for name in sorted(names ^ tabled.get(kind, set())):
            yield f"{project} {version} {'has' if name in names else 'lacks'} {name} among its {kind}."


def stack_differences(version: str, plugin: Path, vllm: Path) -> Iterator[str]:
    own, vllms = (email.message_from_bytes(next(each.glob("*/METADATA")).read_bytes()) for each in (plugin, vllm))
    pins = dict(re.findall(r"^([\w-]+) ?={2,3}([^\s;]+)", "\n".join(own.get_all("Requires-Dist", [])), re.MULTILINE))
    found = {"torch": pins.get("torch"), "torch_npu": pins.get("torch-npu"), "triton": pins.get("triton-ascend")}
    row = catalog.table("versions").get(version)
    if row is None:
        yield f"versions.yml lacks {version}, whose wheel asks for {found}."
        return
    for name, pin in found.items():
        if pin != row[name]:
            yield f"versions.yml gives {version} the {name} {row[name]}, and its wheel asks for {pin}."
    lowest = max(re.findall(r">=([\d.]+)", own["Requires-Python"] + vllms["Requires-Python"]), key=versions.numbers)
    if lowest != row["python"][0]:
        yield f"versions.yml lets {version} run on Python {row['python'][0]}, and its wheels need {lowest}."


def rule_differences(version: str) -> Iterator[str]:
    """Find what the plan would give to this release, although the release does not know it."""
    release = versions.EngineVersion(version)
    for rule in catalog.table("tuning") + catalog.table("recipes") + catalog.table("speed")["rules"]:
        if release.is_within(rule):
            for unknown in upstream.unknown_to(release, rule.get("args", {}), rule.get("env", {})):
                yield f"A rule or a recipe sets {unknown.name}, which {release} does not know."


def write(project: str, version: str, found: Names) -> None:
    releases = {**_tabled(project), version: found}
    text = _HEADER.format(project=project)
    before: Names = {}
    for each in sorted(releases, key=lambda name: versions.order(name) or ()):
        entry = ""
        for kind, names in sorted(releases[each].items()):
            old = before.get(kind, set())
            changes = " ".join([*sorted(names - old), *(f"-{name}" for name in sorted(old - names))])
            lines = textwrap.wrap(changes, 116, break_on_hyphens=False)
            entry += f"  {kind}: >-\n" + "".join(f"    {line}\n" for line in lines) if lines else ""
        text += f'"{each}":\n{entry}' if entry else f'"{each}": {{}}\n'
        before = releases[each]
    catalog.table_path(_table_name(project)).write_text(text, encoding="utf-8")


def differences(version: str, vllm_version: str, should_write: bool = False) -> list[str]:
    vllm = wheels.source_of("vllm", vllm_version)
    found = {("vllm", vllm_version): upstream_names.of_vllm(vllm)}
    try:
        plugin = wheels.source_of("vllm-ascend", version)
    except wheels.NoWheel as error:
        lines = [f"Only vLLM was read. {error}"]
    else:
        found["vllm-ascend", version] = upstream_names.of_vllm_ascend(plugin)
        lines = list(stack_differences(version, plugin, vllm))
    for (project, its_version), names in found.items():
        if should_write:
            write(project, its_version, names)
        else:
            lines += name_differences(project, its_version, names)
    return lines if should_write else [*lines, *rule_differences(version)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("version", help="of vllm-ascend")
    parser.add_argument("--vllm", help="the version of vLLM, if it has another number")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    vllm_version = options.vllm or versions.EngineVersion(options.version).vllm_version
    if not vllm_version:
        parser.error(f"{options.version} is no version. Write it like 0.35.0rc1.")
    lines = differences(options.version, vllm_version, options.write)
    print("\n".join(lines) or "The tables agree with the wheels.")
    return 1 if lines else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except wheels.NoWheel as missing:
        sys.exit(str(missing))
