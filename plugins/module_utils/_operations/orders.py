"""Carry out a controller's orders, and turn their errors into tickets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

from .._contract.errors import AscendError
from .._store.store import Instance, Store
from . import instances
from .rollout import beginning

if TYPE_CHECKING:
    from .._contract.orders import Order, Secrets, Ticket
    from .._contract.rollouts import RolloutOrder


def carry_out(store: Store, order: Order, secrets: dict[str, Secrets], archive: str) -> Ticket:
    """Carry out one order. `secrets` are by service, and `archive` is the supervisor's code in base64."""
    instance, operation = store.instance(order["id"]), order["operation"]

    def work() -> Ticket:
        record = order.get("record") or instance.proven()
        if record and operation != "stop" and store.rollout_of(record["service"]):
            raise AscendError(
                f"Somebody else is changing the service {record['service']}. Try again afterwards.", "stale"
            )
        if operation in ("deploy", "refresh"):
            change = instances.deploy if operation == "deploy" else instances.refresh
            return change(instance, order, secrets[order["record"]["service"]], archive)
        if operation == "admit":
            return instances.admit(instance, secrets[order["service"]]["keys"])
        if operation in ("start", "rollback"):
            return (instances.start if operation == "start" else instances.roll_back)(instance, order)
        ticket = (instances.stop if operation == "stop" else instances.remove)(instance)
        if record and ticket.get("changed", True) and operation == "stop":
            instance.note(record, {"what": "stop", "by": order.get("by", "")})
        return ticket

    return _ticket(instance, work)


def roll_out(store: Store, order: RolloutOrder, secrets: dict[str, Secrets], archive: str) -> Ticket:
    own = store.instance(order["id"])
    return _ticket(own, lambda: beginning.begin(own, order, secrets.get(order["service"]), archive))


def _ticket(instance: Instance, work: Callable[[], Ticket]) -> Ticket:
    try:
        return {"id": instance.id, "changed": True, **work()}
    except AscendError as error:
        return {"id": instance.id, "changed": False, "failure": str(error), "cause": error.cause}
    except OSError as error:
        failure = f"{instance.home} could not be written: {error.strerror}. Nothing was stopped."
        return {
            "id": instance.id,
            "changed": False,
            "failure": f"{failure} Free some space and try again.",
            "cause": "disk",
        }
