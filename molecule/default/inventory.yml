---
vllm:
  hosts:
    atlas-a2-ubuntu:
      lab: {form: "a2", system: ubuntu}
    atlas-a2-openeuler:
      lab: {form: "a2", system: openeuler}
      vllm_devices: 4,5
      vllm_network: bridge
    atlas-a3-ubuntu:
      lab: {form: "a3", system: ubuntu}
    atlas-a3-openeuler:
      lab: {form: "a3", system: openeuler}
      vllm_devices: 12-15
      vllm_network: bridge
    atlas-300i-duo-ubuntu:
      lab: {form: "300i-duo", system: ubuntu}
    atlas-300i-duo-openeuler:
      lab: {form: "300i-duo", system: openeuler}
      vllm_devices: 0-7
      vllm_network: bridge
    atlas-200i-pro-ubuntu:
      lab: {form: "200i-pro", system: ubuntu}
    atlas-200i-pro-openeuler:
      lab: {form: "200i-pro", system: openeuler}
      vllm_network: bridge
    atlas-950-ubuntu:
      lab: {form: "950", system: ubuntu}
    atlas-950-openeuler:
      lab: {form: "950", system: openeuler}
      vllm_devices: 3
  vars:
    vllm_model: Qwen3-8B
