"""Tell which old bridges a file or folder holds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_switchboard.importer import mail, qq, tasks, telegram, wecom
from dsh_switchboard.importer.bridge import Bridge
from dsh_switchboard.importer.harness_home import PATCH, HarnessHome
from dsh_switchboard.importer.old import Old
from dsh_switchboard.model.problem import SetupError

_PLUGINS = {
    r"deepseek-harness-wecom|wecom-channel": wecom.read,
    r"(dsh-)?agent(-group)?-bridge": tasks.read,
    r"(dsh-)?qq-agent-mail": mail.read,
}
"""By a row's package, or by its id if it names none."""
_QQ_KEYS = {"snowluma", "ownerQQ", "allowAllWhenEmpty", "socialV2"}
_WHAT_IS_READ = "qq-bridge's folder, dsh-tg-bridge's config.json, a Harness's home or a patch file"


def find(sources: Sequence[Path]) -> list[tuple[Bridge, HarnessHome]]:
    """With no sources, what is in the usual Harness's home."""
    found: list[tuple[Bridge, HarnessHome]] = []
    paths = [source.expanduser().resolve() for source in sources or [HarnessHome.usual().path]]
    usual = HarnessHome.among(paths) or HarnessHome.usual()
    for source in paths:
        # A home may be named only for its credentials.
        if not (here := list(_read(source, usual))) and (source != usual.path or len(set(paths)) == 1):
            raise SetupError(f"No old bridge was found in {source}. Name {_WHAT_IS_READ}.")
        found += [each for each in here if each not in found]  # profiles share the home's patch
    return found


def _read(path: Path, usual: HarnessHome) -> Iterator[tuple[Bridge, HarnessHome]]:
    if path.is_file():
        yield from _in_file(path, HarnessHome.among(path.parents[:3]) or usual)
    elif (path / "config.json").is_file() and (found := list(_read(path / "config.json", usual))):
        yield from found
    elif (harness := HarnessHome(path)).is_there:
        for file in (path / "tg-bridge" / "config.json", *harness.profiles):
            yield from _in_file(file, harness)
    elif path.parent.name == "profiles":
        yield from _in_file(path / PATCH, HarnessHome(path.parent.parent))


def _in_file(path: Path, harness: HarnessHome) -> Iterator[tuple[Bridge, HarnessHome]]:
    if path.suffix != ".json" or "patch" in path.name:
        yield from ((bridge, harness) for bridge in _in_patch(path, harness))
    elif "allowedUserIds" in (old := Old.at(path)).values:
        yield telegram.read(old, harness), harness
    elif _QQ_KEYS & old.values.keys():
        yield qq.read(old, harness), harness


def _in_patch(path: Path, harness: HarnessHome) -> Iterator[Bridge]:
    for row in harness.rows(path):
        package = (row.name or row.id).rpartition("/")[2]
        for pattern, read in _PLUGINS.items():
            if re.fullmatch(pattern, package, re.IGNORECASE):
                disabled = Bridge(package, row.config.source).refused("its row is disabled")
                yield disabled if row.is_disabled else read(row.config, harness)
