# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Print the history of a host's services."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._workflows.operate.history import ShowHistory


class ActionModule(Action):
    workflow = ShowHistory
