---
# One host for several teams, with updates that cause no downtime. See docs/replicas.md and docs/gateway.md.
# Define the vault_ variables in a vault, or in a file that you give with `-e @secrets.yml`.
vllm:
  hosts:
    atlas1:
  vars:
    vllm_owner: platform-team
    vllm_services:
      # An update restarts one replica at a time.
      - {name: chat, model: Qwen/Qwen3-32B, replicas: 2}
      # An update starts the new release on a spare card.
      - {name: embed, model: Qwen/Qwen3-Embedding-8B, update: side_by_side}

# The engines listen on loopback, so other machines reach them only through the gateway, on port 8443.
vllm_gateway:
  hosts:
    atlas1:
  vars:
    vllm_gateway_certificate: /etc/ssl/llm.example.com.pem
    vllm_gateway_certificate_key: /etc/ssl/private/llm.example.com.key
    vllm_gateway_api_key:
      website: "{{ vault_website_key }}"
      search:
        key: "{{ vault_search_key }}"
        models: [Qwen3-Embedding-8B]
      research:
        key: "{{ vault_research_key }}"
        requests_per_minute: 600
        concurrency: 8
