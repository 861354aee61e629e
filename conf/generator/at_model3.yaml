defaults:
  - model3

atrous: true
