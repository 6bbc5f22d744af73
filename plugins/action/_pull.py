# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Pull the images that a plan needs, or bring them from a bundle, showing progress."""

from __future__ import annotations

import os
from typing import Any

from ..plugin_utils import _transfer
from ..plugin_utils._action import Action
from ..plugin_utils._planner import bundle, images
from ..plugin_utils._planner.settings import ServiceSettings


class ActionModule(Action):
    _VALID_ARGS = frozenset(("images",))

    def act(self) -> dict[str, Any]:
        for order in self.arguments["images"]:
            if self._task.check_mode:
                self.say(f"{self.host}: would pull {order['image']}")
            else:
                self._bring(order["image"], order["bundled"], self.settings().service(order["name"]))
        return {"changed": bool(self.arguments["images"])}

    def _bring(self, image: str, bundled: str | None, service: ServiceSettings) -> None:
        if bundled:
            folder = _transfer.send_bundled(self, bundle.of(service), bundled)
            source = {"archive": f"{folder}/{os.path.basename(bundled)}"}
            state = self.call("_pull", image=image, **source)
        else:
            self.say(f"{self.host}: pulling {image}")
            source = {}
            state = self.call("_pull", image=image, config=images.registry_config(image, service))
        while not state["done"]:
            self.say(f"{self.host}: {state['stage']}")
            state = self.call_patiently("_pull", image=image, start=False, **source)
        if bundled:
            _transfer.discard(self, bundled)
