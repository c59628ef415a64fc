distributed_type: FSDP
num_machines: 1
num_processes: 8
