defaults:
  - model1

atrous: true
