---
vllm:
  hosts:
    atlas1:
      lab:
        form: a2
        models: {Acme-Chat-32B: 32B}
        busy_cards: [0, 1]
        unhealthy_cards: [2]
