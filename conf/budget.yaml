init: null # a run or checkpoint whose weights the training starts from

# The first limit that is reached ends the training. With none set, the experiment's default holds.
# trainer.max_steps and trainer.max_epochs count as limits too.
budget:
  steps: null
  epochs: null
  minutes: null
  default: {steps: null, epochs: null}
  rounds: 20 # how often the model is validated and saved
