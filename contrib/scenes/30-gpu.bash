# SPDX-License-Identifier: Apache-2.0
# shellcheck disable=SC2154  # contrib/demo sets top, and fakes.bash fakes
# shellcheck source=tests/fakes/fakes.bash
. "$top/tests/fakes/fakes.bash"
fakes_install "$CLUSTER/fakes"
fakes_policy "log = $CLUSTER/decisions.log" "gpu_fault = drain" >"$POLICY"

scene "trainrig gpu checks a node. These GPUs are simulated by fake NVIDIA libraries"
fakes_play gpus=2
show trainrig gpu --policy="$POLICY" --level=nccl

scene "n2 has (simulated) A100s: a step that needs TMA ends on every node, and nothing drains"
fakes_play n2:model=a100
show_refused srun -N3 --gpus-per-node=8 --train-gpu=tma sleep 600

scene "A (simulated) GPU failed to start. NVIDIA's library leaves it out with no error"
fakes_play gpus=2 1.start=failed
show_refused trainrig gpu --policy="$POLICY"

scene "The ranks would never meet: the step says so as it starts"
fakes_play
show env NCCL_SOCKET_IFNAME=ib0 srun -w n1 --gpus-per-node=1 --train-check python3 -c pass

scene "A (simulated) GPU on n1 flips a bit: under gpu_fault = drain, the node is taken out"
fakes_play n1:5.memory=wrong
show_refused srun -w n1 --gpus-per-node=8 hostname
show sinfo --list-reasons --format='%N %E'
scontrol update nodename=n1 state=resume
