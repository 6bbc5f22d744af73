---
- name: Require | Stop if the host lacks anything
  ansible.builtin.fail:
    msg: |-
      {{ inventory_hostname }} is not ready, and was not changed:
      {% for blocker in __vllm_planned.plan.blockers %}
      - {{ blocker }}
      {% endfor %}
  when: __vllm_planned.plan.blockers | length > 0
