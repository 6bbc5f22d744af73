---
# How soon the operator hears of a crash.
verifier:
  options:
    s: true
