# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Pull the images that a plan needs, showing progress."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._action import Action


class ActionModule(Action):
    _VALID_ARGS = frozenset(("images",))

    def act(self) -> dict[str, Any]:
        for image in self.arguments["images"]:
            self.say(f"{self.host}: {'would pull' if self._task.check_mode else 'pulling'} {image}")
            state = {"done": True} if self._task.check_mode else self.call("_pull", image=image)
            while not state["done"]:
                self.say(f"{self.host}: {state['stage']}")
                state = self.call_patiently("_pull", image=image, start=False)
        return {"changed": bool(self.arguments["images"])}
