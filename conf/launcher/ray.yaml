# @package _global_
# Jobs on the Ray cluster at RAY_ADDRESS, or else on a Ray that starts here. A job whose worker dies is retried.
defaults:
  - override /hydra/launcher: ray

hydra:
  mode: MULTIRUN
  launcher:
    ray:
      init:
        address: ${oc.env:RAY_ADDRESS,local}
      remote:
        num_cpus: 1
        max_retries: 3
