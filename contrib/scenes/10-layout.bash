# SPDX-License-Identifier: Apache-2.0
cat >job.sh <<'END'
#!/bin/sh
echo "$TRAINRIG_WORLD_SIZE ranks: TRAINRIG_DP=$TRAINRIG_DP TRAINRIG_GRAD_ACCUM=$TRAINRIG_GRAD_ACCUM"
END
layout=(--gpus-per-node=8 --train-tp=8 --train-pp=2 --train-global-batch=512 --train-micro-batch=2)

scene "A layout that can't run is refused before it queues"
show_refused sbatch -N3 "${layout[@]}" job.sh

scene "With one of the fixes it runs, and the script is given the derived figures"
show sbatch -N4 "${layout[@]}" --wait --output=job.out job.sh
show cat job.out

scene "Rules go by framework: Llama 3 405B has 126 layers on 16 stages"
llama=(-N2048 --gpus-per-node=8 --train-framework=megatron --train-tp=8 --train-pp=16)
show_refused trainrig check "${llama[@]}" --train-model=layers=126,heads=128,kv_heads=8

scene "trainrig plan lists the layouts that pass"
show trainrig plan -N4 --gpus-per-node=8 --train-framework=megatron --train-tp=8 \
	--train-model=layers=80,heads=64,kv_heads=8 --train-global-batch=512 --limit=6
