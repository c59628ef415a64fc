# SPDX-License-Identifier: Apache-2.0
"""Lets PyTorch start as rank 0 of the job's world, and stops where it would need the rest."""

from __future__ import annotations

import os
import sys

from . import rehearse_events as events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

PARAMETER_BYTES_MAX = 1 << 30
COLLECTIVES = (
    "all_gather",
    "all_reduce",
    "all_to_all",
    "batch_isend",
    "broadcast",
    "gather",
    "irecv",
    "isend",
    "monitored_barrier",
    "recv",
    "reduce",
    "scatter",
    "send",
)

# What a build for the CPU says, in C++, when it is given a GPU.
NO_GPU_MESSAGES = (
    "Cannot access accelerator device",
    "not compiled with CUDA",
    "not linked with support for cuda",
    "with arguments from the 'CUDA' backend",
)

job_gpus = int(events.job["gpus"])
is_cpu_build = False
has_pretended = False


def is_first_gpu_use(error: BaseException) -> bool:
    return is_cpu_build and any(message in str(error) for message in NO_GPU_MESSAGES)


def doubt_libraries() -> None:
    if is_cpu_build and has_pretended:
        events.guess("files", "a PyTorch for the CPU was told that it has GPUs")


def rebind(package: str, name: str, old: object, new: object) -> None:
    """Modules hold their own copies of what they have imported by name."""
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith(package) and getattr(module, "__dict__", {}).get(name) is old:
            setattr(module, name, new)


def count_gpus() -> int:
    """DeepSpeed's launcher unsets the variable, which then means all of them."""
    global has_pretended
    has_pretended = True
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return job_gpus
    return min(job_gpus, sum(name not in ("", "-1") for name in visible.split(",")))


def made_up(what: str, value: object) -> Callable[..., Any]:
    def answer(*args: Any, **keywords: Any) -> Any:
        events.guess("machine", f"the GPU's {what} is made up")
        return value

    return answer


def patch_gpus(torch: Any) -> None:
    cuda, known = torch.cuda, int(events.job["cc"])
    capability = divmod(known or 9000, 1000)

    class Properties:
        name, (major, minor), total_memory = "NVIDIA GPU", capability, 80 << 30
        multi_processor_count, warp_size = 132, 32

        def __getattr__(self, name: str) -> NoReturn:
            if name.startswith("__"):
                raise AttributeError(name)
            events.reach("its first use of a GPU")

    def set_device(device: Any) -> None:
        index = device if isinstance(device, int) else torch.device(device).index or 0
        if index >= count_gpus():
            raise RuntimeError(f"CUDA error: GPU {index} is asked for, of {count_gpus()}")

    def initialise() -> None:
        if not count_gpus():
            raise RuntimeError("No CUDA GPUs are available")
        events.reach("its first use of a GPU")

    cuda.is_available = lambda: count_gpus() > 0
    cuda.device_count = count_gpus
    cuda.set_device = set_device
    cuda.current_device = lambda: 0
    cuda.is_bf16_supported = lambda *args, **keywords: capability >= (8, 0)
    cuda.get_device_name = made_up("name", Properties.name)
    cuda.get_device_properties = made_up("model", Properties())
    cuda.get_device_capability = (
        (lambda *args, **keywords: capability) if known else made_up("capability", capability)
    )
    rebind("torch.cuda", "_lazy_init", cuda._lazy_init, initialise)
    if hasattr(torch, "accelerator"):
        torch.accelerator.set_device_index = torch.accelerator.set_device_idx = set_device
        torch.accelerator.current_device_index = cuda.current_device


def patch_modules(torch: Any) -> None:
    size = 0

    def count(module: Any, name: str, parameter: Any) -> None:
        nonlocal size
        if type(parameter) is torch.nn.Parameter and parameter.device.type == "cpu":
            size += parameter.numel() * parameter.element_size()
        if size > PARAMETER_BYTES_MAX:
            events.reach("the first GiB of its model")

    hooks = torch.nn.modules.module
    hooks.register_module_forward_pre_hook(lambda *args: events.reach("its first forward pass"))
    hooks.register_module_parameter_registration_hook(count)


def fail_to_meet(text: str, **place: object) -> NoReturn:
    events.die("rendezvous", text, **place)
    print(text, file=sys.stderr, flush=True)
    os._exit(1)


def patch_groups(distributed: Any) -> None:
    import functools
    import inspect

    c10d = distributed.distributed_c10d
    real_init, real_new = c10d.init_process_group, c10d._new_group_with_tag

    def replace(name: str, function: Callable[..., Any]) -> None:
        old = getattr(c10d, name)
        rebind("torch.distributed", name, old, functools.wraps(old)(function))

    def new_group(*args: Any, **keywords: Any) -> Any:
        given = inspect.signature(real_new).bind(*args, **keywords).arguments
        for name in ("backend_options", "pg_options", "device_id"):
            given.pop(name, None)
        return real_new(**{**given, "backend": "fake"})

    def init_process_group(*args: Any, **keywords: Any) -> None:
        given = inspect.signature(real_init).bind(*args, **keywords).arguments
        rank, world = given.get("rank", -1), given.get("world_size", -1)
        if given.get("store") is None and given.get("init_method") in (None, "env://"):
            needed = ["RANK"] * (rank < 0) + ["WORLD_SIZE"] * (world < 0)
            for name in [*needed, "MASTER_ADDR", "MASTER_PORT"]:
                if not os.environ.get(name):
                    place = events.place(events.stack(sys._getframe()))
                    fail_to_meet(f"init_process_group needs {name}, which is not set", **place)
        try:
            rank = int(os.environ["RANK"]) if rank < 0 else rank
            world = int(os.environ["WORLD_SIZE"]) if world < 0 else world
            # The checks that these ask for crash on a fake group.
            os.environ.pop("TORCH_DISTRIBUTED_DEBUG", None)
            os.environ.pop("TORCH_DIST_INIT_BARRIER", None)
            distributed.set_debug_level(distributed.DebugLevel.OFF)
            __import__("torch.testing._internal.distributed.fake_pg")
            real_init("fake", rank=rank, world_size=world, store=distributed.HashStore())
        except Exception as error:
            events.stop(f"the other ranks can't be pretended: {error!r}")
        events.record("world", number=world)
        backend = given.get("backend") or ("nccl" if job_gpus else "gloo")
        replace("get_backend", lambda *args, **keywords: backend)

    def barrier(*args: Any, **keywords: Any) -> None:
        if keywords.get("async_op"):
            events.reach("its first collective")
        events.guess("peers", "no other rank came to a barrier")

    replace("init_process_group", init_process_group)
    replace("_new_group_with_tag", new_group)
    replace("barrier", barrier)
    # isinstance() would make the deprecated reduce_op warn.
    for name, value in list(vars(c10d).items()):
        if name.startswith(COLLECTIVES) and type(value) is type(barrier):
            replace(name, lambda *args, **keywords: events.reach("its first collective"))
    distributed._verify_params_across_processes = lambda *args: events.reach("its first collective")


def patch_spawn() -> None:
    """Rank 0 runs in this process, which saves a second copy of PyTorch."""

    def start_processes(fn: Any, args: Any = (), *rest: Any, **keywords: Any) -> NoReturn:
        fn(0, *args)
        events.reach("the end of rank 0")

    old = sys.modules["torch.multiprocessing.spawn"].start_processes
    rebind("torch.multiprocessing", "start_processes", old, start_processes)


def patch_torch(torch: Any) -> None:
    global is_cpu_build
    if job_gpus:
        is_cpu_build = not torch.version.cuda and not getattr(torch.version, "hip", None)
        if is_cpu_build:
            events.record("pytorch", text=str(torch.__version__), path=sys.prefix)
        patch_gpus(torch)
    patch_modules(torch)
    patch_spawn()
    if torch.distributed.is_available():
        patch_groups(torch.distributed)


def patch_launcher(api: Any) -> None:
    """torchrun has parsed its options by now, and becomes its first worker."""

    def launch_agent(config: Any, program: Any, args: Any, *rest: Any, **keywords: Any) -> NoReturn:
        endpoint, nodes, per_node = config.rdzv_endpoint, config.max_nodes, config.nproc_per_node
        host, colon, port = endpoint.rpartition(":") if ":" in endpoint else (endpoint, "", "")
        if nodes > 1 and ((colon and not host) or "[" in host[1:] or "," in host):
            fail_to_meet(f"torchrun's rendezvous is at '{endpoint}', which names no host")
        if not isinstance(program, str):
            events.stop("a launcher that is given a function can't be rehearsed")
        if config.min_nodes != nodes:
            events.guess("machine", "an elastic launch may have any of several sizes")
        variables = {
            **dict.fromkeys(("RANK", "LOCAL_RANK", "GROUP_RANK", "ROLE_RANK"), 0),
            **dict.fromkeys(("WORLD_SIZE", "ROLE_WORLD_SIZE"), nodes * per_node),
            "GROUP_WORLD_SIZE": nodes,
            "LOCAL_WORLD_SIZE": per_node,
            "ROLE_NAME": config.role,
            "MASTER_ADDR": events.job["first_node"].strip('"'),
            "MASTER_PORT": port if port not in ("", "0") else 29500,
            "TORCHELASTIC_RUN_ID": config.run_id or "none",
            "TORCHELASTIC_RESTART_COUNT": 0,
            "TORCHELASTIC_MAX_RESTARTS": config.max_restarts,
            "TRAINRIG_REHEARSAL_STEP": "yes",
        }
        os.environ.update({name: str(value) for name, value in variables.items()})
        events.record("world", number=nodes * per_node)
        sys.stdout.flush()
        os.execvp(program, [program, *(str(arg).replace("${local_rank}", "0") for arg in args)])

    api.launch_agent = launch_agent
