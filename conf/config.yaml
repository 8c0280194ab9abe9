# Each setting's type and default is declared in its class. `jester-eval --cfg job` shows them all.
defaults:
  - settings
  - _self_
  - data: jester5k
  - split: auto
  - model: gaussian
  - tracking: mlflow
  - experiment: null
  - launcher: null
  - sweeper: null

hydra:
  # The microseconds keep commands that start together out of each other's folders.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
