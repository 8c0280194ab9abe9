# @package _global_
# Each job as a SLURM job, through submitit. The nodes must share the working folder.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  mode: MULTIRUN
  launcher:
    timeout_min: 60
    cpus_per_task: 2
    mem_gb: 8
