#!/bin/bash
#SBATCH --nodes=1 --gpus-per-node=4
accelerate launch --config_file fsdp.yaml train.py
