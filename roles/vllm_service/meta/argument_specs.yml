---
# Derived from roles/vllm/meta/argument_specs.yml by `make docs`.
argument_specs:
  main:
    short_description: Run vLLM as a systemd service, with rollback
    description:
      - >-
        Plans, writes the release and its unit, switches to it, proves it, and rolls back if that fails.
        The image and the weights must be on the host.
    options:
      vllm_model: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_model_paths: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_model_source: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_model_revision: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_download_dir: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_hub_url: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_hub_token: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_proxy: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_name: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_served_name: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_state: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_services: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_listen: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_port: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_api_key: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_devices: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_context: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_concurrency: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_goal: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_replicas: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_update: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_split: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_on_busy: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_busy_timeout: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_kill_pids: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_runtime: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_container_name: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_python_env: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_python_base: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_install: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_git_sources: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_pip_indexes: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_pip_wheels: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_pip_packages: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_supervisor: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_home: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_user: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_engine: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_version: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_image: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_image_os: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_image_repository: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_registry_login: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_bundle: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_network: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_mounts: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_docker_args: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_mode: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_tools: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_args: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_env: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_verify_kind: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_verify_prompts: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_drain_timeout: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_stall_timeout: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_start_timeout: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_stop_timeout: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_watchdog_timeout: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_profile: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_cluster: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_node_address: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_force: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_replace: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_owner: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_confirm: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_npu_smi: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_plan_dir: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_plan_npu_smi: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_plan_config: {type: raw, description: As in the role C(npuops.ascend.vllm).}
