"""What a change of instances means for the gateway: it is prepared for the change, or the operator is told."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....module_utils._store.records import has_guard, is_side
from ....module_utils._store.secret_files import KEYS
from ....module_utils._system.text import listing
from ..._plan.notes import Notes
from ..._plan.topology import topology
from ..._settings.settings import ServiceSettings
from .workflow import Workflow

if TYPE_CHECKING:
    from ....module_utils._contract.facts import HostFacts, InstanceFacts
    from ....module_utils._contract.orders import Order

GROUP = "vllm_gateway"


def gateways(workflow: Workflow) -> list[str]:
    return workflow.task.variable("groups").get(GROUP) or []


def changes_route(order: Order, state: InstanceFacts) -> bool:
    """Return whether the order changes what a gateway knows of a deployed instance."""
    proven, planned = state["proven"], order.get("record")
    if not proven or not planned:
        return order["operation"] in ("remove", "retire") or bool(planned and state["damaged"])
    if is_side(planned):
        return False
    before, after = ((each["listen"], each["port"], each["served_names"]) for each in (proven, planned))
    return before != after or KEYS in state.get("changed_secrets", [])


def can_prepare(service: ServiceSettings, host: HostFacts) -> bool:
    """Return whether a gateway can serve the present and the planned releases at once."""
    states = [host["instances"][each] for each in topology.proven_ids(service.name, host["instances"])]
    loses_key = not service.api_key and any(state["guarded"] for state in states)
    is_damaged = any(state["damaged"] for state in states)
    return bool(states) and not (loses_key or is_damaged or service.runtime == "existing_container")


def needs_preparing(service: ServiceSettings, orders: list[Order], host: HostFacts) -> bool:
    own = [
        (each, host["instances"][each["id"]])
        for each in orders
        if each["service"] == service.name and "record" in each and not is_side(each["record"])
    ]
    return can_prepare(service, host) and any(not state["proven"] or changes_route(each, state) for each, state in own)


def review_side_by_side(workflow: Workflow, service: ServiceSettings, orders: list[Order], host: HostFacts) -> Notes:
    """Return what keeps a gateway from giving the clients of this service one address."""
    notes = Notes(service.force)
    own = [each for each in orders if each["service"] == service.name and "record" in each]
    if not gateways(workflow):
        notes.block_unless_forced(
            "With vllm_update=side_by_side each release has a port of its own, and a gateway gives the clients one "
            f"address. Add {workflow.host} to a group [{GROUP}], or set vllm_force=true if you have a load balancer."
        )
    elif not all(has_guard(each["record"]) for each in own):
        if workflow.host not in gateways(workflow):
            notes.block_unless_forced(
                f"The gateway cannot reach {service.listen} here. Set vllm_listen=0.0.0.0 and vllm_api_key."
            )
        elif host["store"]["supervisor"] != "systemd":
            notes.block_unless_forced(
                "Without root, vllm_update=side_by_side needs vllm_api_key to keep clients off a new release."
            )
    if any("replaces" in each for each in own) and not can_prepare(service, host):
        notes.blockers.append(
            f"Remove or repair the key of {service.name} in a deploy of its own, before an update side by side."
        )
    return notes


def _has_tag(workflow: Workflow) -> bool:
    """Return whether --tags and --skip-tags let the gateway's tasks run."""
    run, skipped = (workflow.task.variable(f"ansible_{name}_tags") or [] for name in ("run", "skip"))
    return GROUP not in skipped and (not run or bool({"all", GROUP} & set(run)))


def warn(workflow: Workflow, host: HostFacts, ids: list[str]) -> None:
    """Warn about those of the instances that a gateway may lead to, unless this run updates the gateway."""
    known = gateways(workflow)
    routed = [each for each in ids if known or each in host["routes"].values()]
    if routed and not (
        known and set(known) <= set(workflow.task.variable("__vllm_gateways") or []) and _has_tag(workflow)
    ):
        workflow.warn(
            f"The gateway keeps the old address, model names and key of {listing(routed)} on {workflow.host}. "
            "Run playbooks/gateway.yml after this."
        )
