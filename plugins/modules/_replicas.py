# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _replicas
short_description: List a host's services for the gateway
version_added: 0.1.0
description:
  - An action plugin. It reads the host's C(vllm_) variables itself.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common.internal
options:
  gateways:
    description: The gateways to prepare for a change. It then lists the instances before and after that.
    type: list
    elements: str
  only_admit:
    description: Only let the running engines take the inventory's keys beside their own.
    type: bool
  plan:
    description: The plan of the change. Without one, it is a rollback.
    type: dict
"""

EXAMPLES = r"""
- name: Use the roles or the playbooks instead
  ansible.builtin.include_role:
    name: npuops.ascend.vllm
"""

RETURN = ""
