"""The user that a service's engines run as."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._system.text import listing
from ..._settings.settings import ServiceSettings
from ..notes import Notes

if TYPE_CHECKING:
    from ....module_utils._contract.facts import Facts
    from ....module_utils._contract.records import Account


def account_of(settings: ServiceSettings, facts: Facts) -> Account | None:
    found = facts["users"].get(settings.name)
    if found and "error" in found:
        raise AscendError.of(found)
    return found["account"] if found else None


def review(settings: ServiceSettings, facts: Facts, model_path: str, notes: Notes) -> None:
    """Block the deploy if the user cannot read what the engine needs. The files are not ours to change."""
    found = facts["users"].get(settings.name)
    if not found or "error" in found:
        return
    user, others = found["account"]["name"], facts["models"].get(settings.name)
    unused = [each for each in others["folders"] if each != model_path] if others and "error" not in others else []
    for folder, names in found["unreadable"].items():
        if folder == "/dev":
            notes.blockers.append(
                f"{user} (vllm_user) cannot open {listing(names)} in /dev. Give their group read and write access."
            )
        elif folder not in unused:
            notes.blockers.append(
                f"{user} (vllm_user) cannot read {listing(names)} in {folder}. ModelSlim, for one, writes its files "
                f"with mode 0600. Run `setfacl -R -m u:{user}:rX {shlex.quote(folder)}`, "
                "or `chmod -R a+rX` on that folder."
            )
    notes.explain(f"user {user}", "set by vllm_user, with its own groups and those of the NPUs' device nodes")


def variables(account: Account, cache: str) -> dict[str, str]:
    """Return what logging in would set. An image does not know the user, and PyTorch asks for its name."""
    return {"HOME": cache, "USER": account["name"], "LOGNAME": account["name"]}
