# The first limit that is reached ends the training. With none set, the experiment's default holds.
budget:
  steps: null
  epochs: null
  minutes: null
  default: {steps: null, epochs: null}
  rounds: 20 # how often the model is scored and saved
