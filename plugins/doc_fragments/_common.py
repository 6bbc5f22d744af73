# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that several modules share. Private: it may change in any release."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
requirements:
  - Python 3.7 or later, with its standard library alone
"""

    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Runs the same in check mode, since it changes nothing.
    support: full
  diff_mode:
    description: There is never a change to show.
    support: N/A
"""

    NPU_SMI = r"""
options:
  npu_smi:
    description:
      - Path of C(npu-smi).
      - By default it is looked for in E(PATH), C(/usr/local/bin), C(/usr/local/sbin) and the driver's C(tools) folder.
        The driver's libraries are put on its library path either way.
    type: path
  timeout:
    description: Seconds to wait for C(npu-smi) before calling it hung.
    type: int
    default: 20
"""

    INTERNAL = r"""
options: {}
notes:
  - This module is private to the collection's roles and playbooks, and may change in any release.
"""

    PLACE = r"""
options:
  place:
    description: The C(supervisor) and C(home) of the services.
    type: dict
    required: true
"""
