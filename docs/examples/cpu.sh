#!/bin/bash
#SBATCH --nodes=4 --train-world=4 --train-rendezvous
srun python train.py "$@"
