---
# The one definition of every variable and its default. The planner reads this file, and `make docs` derives the other
# roles' specs and docs/variables.md from it. Types are raw because the planner accepts values as people type them.
argument_specs:
  main:
    short_description: Serve a model with vLLM on Ascend NPUs, and prove that it answers
    description:
      - Runs the roles C(npu_driver), C(model_weights), C(vllm_container), C(vllm_python), C(vllm_service) and
        C(vllm_verify), each under its name as a tag.
      - Leaves the results of the modules in C(vllm_npu_info), C(vllm_model_info) and C(vllm_card_info).
      - Leaves C(vllm_result), which maps each service's name to its C(url), C(served_name), C(served_names), C(devices),
        C(answer), C(instances) and, on a cluster's worker, C(head). Each instance has its C(id), C(role), C(url) and C(devices).
    options:
      vllm_model:
        type: raw
        description: The model's folder on the host, the name of one under the search paths, or a hub id. Required.
      vllm_model_paths:
        type: raw
        default: []
        description: More folders on the host to search for models. Shell patterns work.
      vllm_model_source:
        type: raw
        default: auto
        description:
          - Where a model that the host lacks comes from. V(modelscope), V(huggingface), a git URL, a folder on the
            controller, or V(none).
          - V(auto) asks ModelScope and then Hugging Face for a hub id, and fetches nothing else.
      vllm_model_revision:
        type: raw
        description: The branch, tag or commit to fetch. Each revision has a folder of its own.
      vllm_download_dir:
        type: raw
        default: /home/weights
        description: The folder on the host that fetched models go under. It is searched too.
      vllm_hub_url:
        type: raw
        description: A mirror of the hub in O(vllm_model_source), such as V(https://hf-mirror.com).
      vllm_hub_token:
        type: raw
        no_log: true
        description: The token for a private or gated model, on a hub or a git server.
      vllm_proxy:
        type: raw
        no_log: true
        description: The HTTP proxy for fetching weights, packages and sources.
      vllm_name:
        type: raw
        default: default
        description:
          - The service's name. Its unit is C(vllm-<name>.service).
          - With O(vllm_services), it limits the run to that one service.
      vllm_served_name:
        type: raw
        description: The model's name in the API, or a list of names. By default the last part of O(vllm_model).
      vllm_state:
        type: raw
        default: started
        description:
          - V(started) deploys and runs the service. V(stopped) stops it, across reboots too, and keeps its cards.
          - V(absent) removes it, with its logs and caches.
      vllm_services:
        type: raw
        description: Several services on a host, as a list of mappings with these variables' names less C(vllm_).
          The flat variables are their defaults.
      vllm_listen:
        type: raw
        default: 127.0.0.1
        description: The address to listen on. V(0.0.0.0) opens the service to the network.
      vllm_port:
        type: raw
        description: The API's port. By default 8000 or the next free one, which is then kept. Further replicas take
          the ports after it.
      vllm_api_key:
        type: raw
        default: []
        no_log: true
        description: A key, or a list of keys, of 8 characters or more. It guards every route but C(/health).
          Only the word V(remove) takes the last key away.
      vllm_devices:
        type: raw
        description: The cards to use, by index, as V(2), V(0,1), V(0-3) or a list. By default they are chosen. With
          O(vllm_goal=fit), all of them are used.
      vllm_context:
        type: raw
        description: The longest request in tokens, such as V(65536) or V(64k). By default 32,768, or the model's or
          chip's limit if that is lower, and less if no number of free cards holds it.
      vllm_concurrency:
        type: raw
        default: 1
        description: How many requests of full length the cache must hold at once.
      vllm_goal:
        type: raw
        default: fit
        description: V(fit) takes the fewest cards. V(throughput) and V(latency) use the cards in O(vllm_devices), else the
          free ones, as far as more of them help, and add speed settings.
      vllm_replicas:
        type: raw
        default: 1
        description: How many instances of the service each host runs, each with cards and a port of its own. They are
          updated one at a time.
      vllm_update:
        type: raw
        default: in_place
        description: V(in_place) restarts an instance on its cards. V(side_by_side) proves the new release on spare
          cards while the old one serves, and needs a gateway.
      vllm_split:
        type: raw
        description:
          - V(auto) splits the service into prefill and decode instances behind a router, on this host or on those of
            O(vllm_cluster).
          - Or a mapping with C(prefill) and C(decode). Each may have C(hosts), C(replicas) for each host, C(devices),
            C(args) and C(env).
      vllm_on_busy:
        type: raw
        default: fail
        description:
          - What to do when the named cards are busy, or too few are free.
          - V(fail) names the holders, V(select) takes other cards, V(wait) waits, and V(kill) ends the holders
            once that is confirmed.
      vllm_busy_timeout:
        type: raw
        default: 30m
        description: How long O(vllm_on_busy=wait) waits.
      vllm_kill_pids:
        type: raw
        default: []
        description: The pids that O(vllm_on_busy=kill) may end without asking.
      vllm_runtime:
        type: raw
        default: container
        description: Where vLLM runs. V(container) is a Docker container of the service's own, V(existing_container) is
          O(vllm_container_name), and V(python) is a Python environment on the host.
      vllm_container_name:
        type: raw
        description: For O(vllm_runtime=existing_container), the running container to serve in. For the C(shell) playbook,
          the one to create, by default C(npu-shell). For the C(adopt) playbook, the one to read.
      vllm_python_env:
        type: raw
        description: The folder of a venv or conda environment that has vLLM and vllm-ascend. By default one is made on
          the host; in an existing container, the one with C(vllm) on its C(PATH) is used.
      vllm_python_base:
        type: raw
        description: What makes a new environment. The path of a Python gives a venv, and that of C(conda), C(mamba) or
          C(micromamba) a conda environment. By default one is found.
      vllm_install:
        type: raw
        default: binary
        description: V(binary) installs wheels or pulls an image. V(source) builds a new environment's vLLM and
          vllm-ascend, or the MindSpore image, from git.
      vllm_git_sources:
        type: raw
        default: {}
        description: For O(vllm_install=source), other repositories or refs than the release's. It maps C(vllm),
          C(vllm-ascend) or C(vllm-mindspore) to C(URL), C(URL#ref) or C(#ref).
      vllm_pip_indexes:
        type: raw
        default: []
        no_log: true
        description: The package indexes for a new environment, the main one first. By default pip's own, and the extra
          ones that the release needs.
      vllm_pip_wheels:
        type: raw
        description: A folder of wheels on the host. With O(vllm_install=binary) and no O(vllm_pip_indexes), nothing
          else is asked.
      vllm_pip_packages:
        type: raw
        default: []
        description: More requirements for a new environment, such as V(torch-npu==2.9.0.post1). They win over the release's.
      vllm_supervisor:
        type: raw
        default: systemd
        description: What keeps the services running. V(systemd) needs root. V(systemd_user) and V(scripts) need none,
          and need O(vllm_runtime=python).
      vllm_home:
        type: raw
        default: ~/.local/share/npuops
        description:
          - For services without root, the folder on the host that holds all their files.
          - With O(vllm_supervisor=systemd) and only if it is set, the folder for all that is large, such as caches,
            logs, environments and the files of a bundle. Changing it moves them.
      vllm_user:
        type: raw
        default: root
        description: The user of the host that the engine runs as. It also gets the groups of the NPUs' device nodes.
      vllm_engine:
        type: raw
        default: ascend
        description: The vLLM plugin. V(ascend) is vllm-ascend, and V(mindspore) is vllm-mindspore.
      vllm_version:
        type: raw
        description: The plugin's release, such as V(0.23.0). By default the one that the service runs, else that of
          the newest suitable image on the host, else the newest final release.
      vllm_image:
        type: raw
        description: A whole image reference, in place of the one that the board and O(vllm_version) give.
      vllm_image_os:
        type: raw
        default: auto
        description: V(ubuntu) or V(openeuler). V(auto) prefers openEuler on hosts that run it or a system built on it.
      vllm_image_repository:
        type: raw
        default: quay.io/ascend/vllm-ascend
        description: The repository to pull from, such as a mirror.
      vllm_registry_login:
        type: raw
        no_log: true
        description: C(user:password) for a private registry. It is used for the pull, and not kept on the host.
      vllm_bundle:
        type: raw
        description: A folder on the controller. The C(bundle) playbook fills it, and a deploy takes the image, weights
          and wheels from it instead of downloading them.
      vllm_network:
        type: raw
        default: host
        description: The container's network, V(host) or V(bridge).
      vllm_mounts:
        type: raw
        default: []
        description: More mounts, each C(/host/path) or C(/host/path:/container/path), with C(:ro) for read-only.
      vllm_docker_args:
        type: raw
        default: []
        description: More options for C(docker run), as a list or a line.
      vllm_mode:
        type: raw
        default: auto
        description: V(graph), V(eager), or V(auto), which is graph mode and then eager mode if that fails to start.
      vllm_tools:
        type: raw
        default: auto
        description: Tool calls. V(auto) turns them on where the model's parser is known, V(true) insists on them,
          and V(false) turns them off.
      vllm_args:
        type: raw
        default: {}
        description: Flags for C(vllm serve), as a mapping, a list, or a pasted line, script or C(docker run). They win
          over the plan's, and a null value removes one of those.
      vllm_env:
        type: raw
        default: {}
        description: Environment variables for the engine. They win over the plan's, and a null value removes one of those.
      vllm_verify_kind:
        type: raw
        default: auto
        description: The kind of model, which decides what it is asked. V(auto), V(chat), V(thinking), V(completion),
          V(embedding) or V(rerank); V(none) asks only your own prompts.
      vllm_verify_prompts:
        type: raw
        default: []
        description: More questions, each with C(prompt), and optionally C(expect) (a text, or a list of which one must
          appear) and C(max_tokens).
      vllm_verify_url:
        type: raw
        description: For the role C(vllm_verify) alone, the endpoint to ask. By default the deployed service.
      vllm_drain_timeout:
        type: raw
        default: 2m
        description: Before a deploy or a rollback restarts a service that is open to the network or has a key, how long
          its running requests may take to end. New ones get 503 meanwhile. V(0) does not wait.
      vllm_stall_timeout:
        type: raw
        default: 15m
        description: How long a start may go without progress in its log.
      vllm_start_timeout:
        type: raw
        default: 6h
        description: How long a start may take in all, even if it makes progress. V(0) is no limit.
      vllm_stop_timeout:
        type: raw
        default: 60s
        description: How long to wait for the cards' memory after an engine has stopped.
      vllm_watchdog_timeout:
        type: raw
        default: 10m
        description: How long requests may run without any sign of work, or C(/health) may fail, before the engine is
          restarted. V(0) is never.
      vllm_profile:
        type: raw
        default: false
        description: Turn on vLLM's profiler. The C(bench) playbook then records a trace and brings it back.
      vllm_cluster:
        type: raw
        description: An inventory group whose hosts serve one model together. Its first host has the API.
      vllm_node_address:
        type: raw
        description: The host's IPv4 address for other nodes, a gateway and Prometheus. By default the one that it reaches
          the other nodes from, or C(ansible_host).
      vllm_force:
        type: raw
        default: false
        description: Go ahead despite a refusal that rests on this collection's estimates or tables.
      vllm_replace:
        type: raw
        default: false
        description: Allow replacing another person's service with a different model.
      vllm_take_over:
        type: raw
        default: false
        description: For the C(adopt) playbook, stop the container O(vllm_container_name) and serve in its place.
          For the C(tune) playbook, stop the service while its cards are measured.
      vllm_owner:
        type: raw
        description: Who you are, for O(vllm_replace). By default C(user@controller). A team or CI should set one name.
      vllm_confirm:
        type: raw
        default: false
        description: Show the plan and ask before a deploy changes anything.
      vllm_npu_smi:
        type: raw
        description: Path of C(npu-smi) on the host. By default it is found.
      vllm_plan_dir:
        type: raw
        description: A folder on the controller that receives each host's plan as C(<inventory_hostname>.json).
      vllm_plan_npu_smi:
        type: raw
        description: A saved C(npu-smi info) table on the controller, to plan for hardware that is not there.
      vllm_plan_config:
        type: raw
        description: A C(config.json) on the controller, or its folder, to plan for weights that are not there.
      vllm_target:
        type: raw
        description: For the playbooks, the hosts to run on. By default the group C(vllm).
      vllm_bundle_board:
        type: raw
        description: For the C(bundle) playbook, which contacts no host, the host's board. V(a2), V(a3), V(300i-duo),
          V(200i-pro) or V(950).
      vllm_bundle_cpu:
        type: raw
        default: aarch64
        description: For the C(bundle) playbook, the host's CPU, V(aarch64) or V(x86_64).
      vllm_bundle_python:
        type: raw
        default: "3.11"
        description: For the C(bundle) playbook, the version of the host's Python that the wheels are for.
      vllm_batch_input:
        type: raw
        description: For the C(batch) playbook, a file on the controller with a prompt on each line, or with requests in
          OpenAI's batch format.
      vllm_batch_output:
        type: raw
        description: For the C(batch) playbook, the file for the results. By default C(<input>.results.jsonl) in
          O(vllm_report_dir).
      vllm_batch_options:
        type: raw
        default: {}
        description: For the C(batch) playbook, fields for each request that lacks them, such as C(max_tokens).
      vllm_rolling_serial:
        type: raw
        description: For the C(rolling) playbook, how many hosts are updated at a time, such as V(2) or V(25%). By default one.
          Give it with C(-e), since Ansible reads it before any inventory variable.
      vllm_gateway_state:
        type: raw
        default: started
        description: For the gateway, V(started) or V(absent).
      vllm_gateway_listen:
        type: raw
        default: 0.0.0.0
        description: The address that the gateway listens on.
      vllm_gateway_port:
        type: raw
        description: The gateway's port. By default 8443 with a certificate, and 8080 without.
      vllm_gateway_api_key:
        type: raw
        default: []
        no_log: true
        description:
          - The key, or keys, of the gateway's clients. Without one, the replicas judge each client's key.
          - Or a mapping from each client's name to its key, or to C(key), C(models), C(requests_per_minute) and
            C(concurrency).
          - Only the word V(remove) takes the last key away.
      vllm_gateway_certificate:
        type: raw
        description: The TLS certificate with its chain, as a PEM file on the gateway's host.
      vllm_gateway_certificate_key:
        type: raw
        description: The path of the certificate's private key, if that is in another file.
      vllm_gateway_body_limit:
        type: raw
        default: 32m
        description: The largest request that the gateway takes, in bytes.
      vllm_gateway_timeout:
        type: raw
        default: 1h
        description: How long the gateway waits for a replica's next byte.
      vllm_monitoring_state:
        type: raw
        default: started
        description: For the exporter of card metrics, V(started) or V(absent).
      vllm_monitoring_listen:
        type: raw
        default: 0.0.0.0
        description: The address that the exporter listens on.
      vllm_monitoring_port:
        type: raw
        default: 9840
        description: The exporter's port.
      vllm_bench_concurrency:
        type: raw
        default: [1, 4, 16, 64]
        description: For the C(bench) and C(tune) playbooks, the numbers of requests at once to measure.
      vllm_bench_args:
        type: raw
        default: {}
        description: For the C(bench) and C(tune) playbooks, flags for C(vllm bench serve), written like O(vllm_args).
      vllm_tune_targets:
        type: raw
        default: {}
        description: For the C(tune) playbook, the longest time to the first token, C(ttft), and for each further one,
          C(tpot), such as V(2s) and V(50ms). They hold at C(percentile), by default 99.
      vllm_tune_budget:
        type: raw
        default: 2h
        description: For the C(tune) playbook, how long its starts and measurements may take in all.
      vllm_fail_on:
        type: raw
        default: []
        description: For the C(status) playbook, what makes it fail. V(unhealthy) is a service or a gateway that does
          not answer, and V(drift) any difference between the inventory and the host.
      vllm_logs_lines:
        type: raw
        default: 100
        description: For the C(logs) and C(history) playbooks, how many lines or events to show.
      vllm_logs_follow:
        type: raw
        default: false
        description: For the C(logs) playbook, V(true) follows the log until you interrupt it, and V(5m) for that long.
      vllm_report_dir:
        type: raw
        default: reports
        description: The folder on the controller that receives reports, such as the C(doctor) playbook's.
