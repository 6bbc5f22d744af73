---
vllm:
  hosts:
    atlas1:
      lab: {form: a2}
      vllm_services:
        - {name: default}
        - {name: odd, served_name: '模型 "$uri" 50%\/x', listen: 127.0.0.1, api_key: 'sk-$odd"\;{0123}'}
    atlas2:
      lab: {form: a2}
  vars:
    vllm_model: Qwen3-8B
    vllm_listen: 0.0.0.0
    vllm_api_key: sk-replicas-0123456789
vllm_gateway:
  hosts:
    atlas1:
  vars:
    vllm_gateway_api_key: ['sk-$clients"\;{0123}']
    vllm_gateway_certificate: /etc/my certs/$site.pem
    vllm_gateway_body_limit: 1m
