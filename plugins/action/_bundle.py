# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fill the bundle of one host of the inventory, without contacting it."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import AscendError
from ..plugin_utils._action import Action
from ..plugin_utils._bundling import Bundler
from ..plugin_utils._planner import runtimes


class ActionModule(Action):
    _supports_check_mode = False

    def act(self) -> dict[str, Any]:
        settings, changed = self.settings(), False
        for service in settings.services:
            runtimes.require_consistent(service, settings)
            bundler = Bundler(service, settings, lambda text: self.say(f"{self.host}: {text}"))
            try:
                bundler.fill()
            except OSError as error:
                raise AscendError(f"Cannot fill vllm_bundle: {error}.", "disk") from None
            size = sum(each["size"] for each in bundler.bundle.files.values()) / 2**30
            self.say(f"{self.host}: {service.name}: the bundle {bundler.bundle.folder} is complete ({size:.1f} GiB)")
            changed = changed or bundler.changed
        return {"changed": changed}
