# SPDX-License-Identifier: Apache-2.0
set_policy "mode = audit" "default_partition = gpu"
: >"$CLUSTER/decisions.log"

scene "An admin starts by watching: under audit, a job that can't run is only logged"
show sbatch --hold -N3 --gpus-per-node=8 --train-tp=8 --train-pp=2 --wrap=true
show sbatch --hold -N2 --gpus-per-node=8 --train-tp=8 --train-pp=2 --wrap=true
scancel --state=PENDING
cp "$CLUSTER/decisions.log" .
show trainrig report decisions.log

scene "trainrig doctor finds what is wrong with an installation"
set_policy "gpu_falt = drain"
show_refused trainrig doctor
