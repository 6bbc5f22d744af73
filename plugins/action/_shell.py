# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Carry out the plan of a working container, and say how to enter it."""

from __future__ import annotations

from typing import Any

from ..module_utils._text import cards
from ..plugin_utils._action import Action


class ActionModule(Action):
    _VALID_ARGS = frozenset(("order",))

    def act(self) -> dict[str, Any]:
        order = self.arguments["order"]
        if order["operation"] and self._task.check_mode:
            self.say(f"{self.host}: would {order['operation']} the container {order['name']}")
            return {"changed": True}
        if order["operation"]:
            self.call("_shell", order=order)
        if "devices" in order:
            self.say(
                f"{self.host}: the container {order['name']} has {cards(order['devices'])}, until it is removed.\n"
                f"  On the host: docker exec -it {order['name']} bash"
            )
        return {"changed": bool(order["operation"])}
