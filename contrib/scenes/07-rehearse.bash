# SPDX-License-Identifier: Apache-2.0
# needs: contrib/setup/pytorch
cat >job.sh <<END
#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=1 --gpus-per-node=8
export PATH=$(dirname "$("${top:?}/contrib/setup/pytorch")"):\$PATH
rm -rf checkpoints
first=\$(scontrol show hostnames | head -n 1)
srun torchrun --nnodes=2 --nproc_per_node=8 --rdzv_backend=c10d --rdzv_endpoint=\$first train.py "\$@"
END
cat >train.py <<'END'
import argparse, torch
parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int)
batch = parser.parse_args().batch_size
torch.distributed.init_process_group("nccl")
assert batch % torch.distributed.get_world_size() == 0, "the ranks must divide the batch"
model = torch.nn.Linear(8, 8).cuda()
END
mkdir checkpoints
touch checkpoints/last.pt

scene "A rehearsal runs the real script and program, as rank 0, up to the first use of a GPU"
if trainrig rehearse --wrap=true >/dev/null; then
	echo "This machine's PyTorch may be for the CPU alone, which each rehearsal then points out."
	show cat job.sh
	show_refused trainrig rehearse job.sh --batch_size 32
	show_refused sbatch --train-rehearse job.sh --batch-size 24
	show trainrig rehearse job.sh --batch-size 32

	scene "It leaves no trace: the script's rm -rf removed nothing"
	show ls checkpoints/last.pt
fi
