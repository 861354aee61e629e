recognition:
  _target_: plantsynth.callbacks.recognition.RealRecognition
