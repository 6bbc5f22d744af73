# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""List a host's services for the gateway, in the shape of vllm_result."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import _deployed
from ..plugin_utils._action import Action


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        found = _deployed.records(self).items()
        return {
            "services": {
                name: {"url": _deployed.url_of(self, each), "served_names": each["served_names"]}
                for name, each in found
            }
        }
