# SPDX-License-Identifier: Apache-2.0
# needs: contrib/setup/pytorch
cat >train.py <<'END'
import torch

model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.GELU(), torch.nn.Linear(512, 1))
optimizer = torch.optim.AdamW(model.parameters())
for step in range(20):
    model(torch.randn(64, 256)).pow(2).mean().backward()
    optimizer.step()
    optimizer.zero_grad()
END
schedule=--train-profile=wait=5,warmup=2,active=3

scene "trainrig check shows which steps a schedule records"
show trainrig check "$schedule"

scene "A script that knows nothing of profiling leaves a trace of those steps"
python=$("$top/contrib/setup/pytorch" newest)
show cat train.py
PATH=${python%/*}:$PATH KINETO_LOG_LEVEL=6 show srun "$schedule" python train.py
show zgrep -o 'ProfilerStep#[0-9]*' trainrig-traces/*/step7/*.gz
cp trainrig-traces/*/step7/*.gz "$top/build/demo.pt.trace.json.gz"
printf '\nA copy outlasts the demo: %s\n' "$top/build/demo.pt.trace.json.gz"
