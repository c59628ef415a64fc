/* SPDX-License-Identifier: Apache-2.0 */
/* torchrun, from torch/distributed/run.py and launch.py of PyTorch 2.4 to 2.16. */
#include "readers/programs/program.h"

/* clang-format off */
const char *const torchrun_switches[] = {
	"h", "help", "m", "module", "no_python", "run_path", "standalone", "virtual_local_rank",
	"use_env", NULL,
};
const char *const torchrun_valued[] = {
	"nnodes", "nproc_per_node", "rdzv_backend", "rdzv_endpoint", "rdzv_id", "rdzv_conf",
	"max_restarts", "monitor_interval", "start_method", "event_log_handler", "role", "log_dir",
	"r", "redirects", "t", "tee", "log_line_prefix_template", "local_ranks_filter",
	"duplicate_stdout_filters", "duplicate_stderr_filters", "node_rank", "master_addr",
	"master_port", "local_addr", "logs_specs", "numa_binding", "signals_to_handle",
	"shutdown_timeout", "print_completion", "exit_barrier_timeout", "logdir", NULL,
};
/* clang-format on */

const struct key torchrun_keys[] = {
	{ "nnodes", LAUNCH_NODES },	      { "nproc_per_node", LAUNCH_PER_NODE },
	{ "node_rank", LAUNCH_NODE_RANK },    { "rdzv_backend", LAUNCH_BACKEND },
	{ "standalone", LAUNCH_STANDALONE },  { "master_addr", LAUNCH_MASTER },
	{ "rdzv_endpoint", LAUNCH_ENDPOINT }, { 0 },
};

const struct program torchrun_program = {
	"torchrun",
	ROLE_LAUNCHER,
	{ NAMES("torchrun"),
	  .modules = NAMES("torch.distributed.run", "torch.distributed.launch") },
	{ torchrun_switches, torchrun_valued, .abbreviation_min = 1 },
	torchrun_keys,
	LAUNCHER_PLAIN | LAUNCHER_STATIC | LAUNCHER_LOCAL,
	"PET_",
};
