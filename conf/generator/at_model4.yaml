defaults:
  - model4

atrous: true
