# needs: contrib/setup/pytorch
cat >train.py <<'END'
import time
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.Linear(256, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(100):
    if (dist.get_rank(), step) == (2, 42):
        time.sleep(3600)  # stands in for a file server that never answers
    model(torch.randn(64, 256)).sum().backward()
    dist.all_reduce(model.weight.grad)
    optimizer.step()
END

scene "Why does my job hang? Three ranks wait, and one of the four is to blame"
python=$("$top/contrib/setup/pytorch" newest)
show cat train.py
PATH=${python%/*}:$PATH GLOO_SOCKET_IFNAME=lo show_refused \
	srun -N4 --train-world=4 --train-rendezvous --train-stall=5s,cancel python train.py
