/* SPDX-License-Identifier: Apache-2.0 */
/*
 * accelerate launch takes from a YAML file whatever its options leave out. From
 * accelerate/commands/launch.py and accelerate/utils/launch.py, in accelerate 1.16.
 */
#include <unistd.h>

#include "readers/programs/program.h"
#include "readers/script/files.h"
#include "readers/script/pyenv.h"

/* With those of older releases. */
/* clang-format off */
static const char *const switches[] = {
	"h", "help", "q", "quiet", "m", "module", "cpu", "multi_gpu", "tpu", "tpu_cluster",
	"tpu_use_sudo", "debug", "downcast_bf16", "enable_cpu_affinity", "same_network", "ipex",
	"fp16", "use_*", "no_*", "dynamo_use_*", "fp8_use_autocast_during_eval", NULL,
};
static const char *const valued[] = {
	"config_file", "mixed_precision", "num_processes", "num_machines",
	"num_cpu_threads_per_process", "gpu_ids", "machine_rank", "main_process_ip",
	"main_process_port", "t", "tee", "log_dir", "role", "rdzv_backend", "rdzv_conf",
	"max_restarts", "monitor_interval", "vm", "env", "main_training_function", "dynamo_*",
	"deepspeed_*", "zero*", "offload_*", "gradient_*", "fsdp_*", "megatron_lm_*", "fp8_*",
	"aws_*", "mpirun_*", "parallelism_config_*", NULL,
};
/* clang-format on */

/* The file has the first five under the same names. */
#define KEYS_IN_FILE 5

static const struct key keys[] = {
	{ "num_machines", LAUNCH_NODES },
	{ "num_processes", LAUNCH_TOTAL },
	{ "machine_rank", LAUNCH_NODE_RANK },
	{ "main_process_ip", LAUNCH_MASTER },
	{ "gpu_ids", LAUNCH_DEVICES },
	{ "rdzv_backend", LAUNCH_BACKEND },
	{ "cpu", LAUNCH_NO_GPUS },
	{ "config_file", LAUNCH_ELSEWHERE },
	{ 0 },
};

const char *accelerate_default_file(const struct command_context *context, bool *is_unseen)
{
	static const char *const roots[][2] = { { "HF_HOME", "" },
						{ "XDG_CACHE_HOME", "/huggingface" },
						{ "HOME", "/.cache/huggingface" } };
	const char *root = NULL, *path;
	size_t row = 0;

	while (row < COUNT_OF(roots) && !(root = walk_getenv(context, roots[row][0])))
		row++;
	root = root && !context->state->contained ? files_resolve(context, root) : NULL;
	*is_unseen = !root;
	if (!root)
		return NULL;
	path = arena_printf(&context->state->arena, "%s%s/accelerate/default_config.yaml", root,
			    roots[row][1]);
	return access(path, F_OK) == 0 ? path : NULL;
}

/* One of these options sets the file's distributed_type aside. */
static bool has_mode(const struct invocation *call)
{
	return call_mentions(call, "multi_gpu") || call_mentions(call, "use_fsdp") ||
	       call_mentions(call, "use_deepspeed") || call_mentions(call, "use_megatron_lm");
}

static void take_file(const struct invocation *call)
{
	const unsigned release = pyenv_release_of(call->context, "accelerate");
	const char *type = setting_value(&call->settings, "distributed_type").text;
	struct launch *launch = &call->command->launch;
	struct program_settings file_alone = call->settings;

	for (const struct key *key = keys; key < keys + KEYS_IN_FILE; key++)
		launch->given[key->meaning] = setting_value(&call->settings, key->name);
	if (!value_is_stated(&launch->given[LAUNCH_TOTAL]))
		launch->given[LAUNCH_TOTAL] = value_implied(0);
	/* 0.20 added --rdzv_backend, whose default wins over the file. */
	file_alone.count = 0;
	if (release && release < VERSION_OF(0, 20))
		launch->given[LAUNCH_BACKEND] = setting_value(&file_alone, "rdzv_backend");
	if (!has_mode(call) &&
	    !name_among(span_of(type), NAMES("MULTI_GPU", "FSDP", "DEEPSPEED", "MEGATRON_LM")))
		launch->has_unseen_options = true;
}

/* With no file, the ranks of all nodes together default to the GPUs of one. */
static void take_defaults(const struct invocation *call)
{
	const uint64_t gpus = launch_shown_gpus(call->context);
	struct launch *launch = &call->command->launch;
	struct value *total = &launch->given[LAUNCH_TOTAL];
	const struct value *nodes = &launch->given[LAUNCH_NODES];
	const bool picks_gpus_of_only_node =
		value_is_stated(&launch->given[LAUNCH_DEVICES]) && call->command->job.nodes == 1;

	if (!value_is_stated(total) && (value_is_stated(nodes) || picks_gpus_of_only_node))
		*total = (struct value){ gpus, .origin = { ORIGIN_IMPLIED, "--num_processes" } };
	/* Unless it is told to, it starts a second process only if it sees a second GPU. */
	if (!has_mode(call) && gpus == 1 && (total->number != 1 || nodes->number > 1))
		launch->has_unseen_options |= value_is_stated(total);
	if (nodes->number > 1 && !value_is_stated(&launch->given[LAUNCH_NODE_RANK]) &&
	    !launch->has_unseen_options && !call->settings.has_gap &&
	    !call_mentions(call, "use_deepspeed"))
		walk_report(call->context, ISSUE_ARGUMENTS,
			    "give it --machine_rank $SLURM_NODEID, for each task to expand",
			    "accelerate launch has several machines, but no file and no "
			    "--machine_rank, so it stops");
}

/* An option, or else the key of the same name in a SECTION of the file. */
static struct value setting_in(const struct invocation *call, const char *section, const char *name)
{
	struct program_settings narrowed = call->settings;

	narrowed.root = document_find(call->settings.root, section);
	return setting_value(&narrowed, name);
}

static bool uses_mesh(const struct invocation *call)
{
	struct json_object *section = document_find(call->settings.root, "parallelism_config");

	if (has_mode(call))
		return call_mentions(call, "use_parallelism_config");
	return json_object_is_type(section, json_type_object) && json_object_object_length(section);
}

static struct value mesh_size(const struct invocation *call, const char *name)
{
	const struct value size = setting_in(call, "parallelism_config", name);

	return value_is_stated(&size) ? size : value_implied(1);
}

/* The sizes must multiply to the ranks, unless all are 1 or DeepSpeed splits the sequence. */
static void take_mesh(const struct invocation *call, struct run *mesh)
{
	const struct value shard = mesh_size(call, "parallelism_config_dp_shard_size");
	const struct value copies = mesh_size(call, "parallelism_config_dp_replicate_size");
	const uint64_t dp = shard.number * copies.number;
	struct value *figures = mesh->figures;

	figures[FIGURE_TP] = mesh_size(call, "parallelism_config_tp_size");
	figures[FIGURE_CP] = mesh_size(call, "parallelism_config_cp_size");
	if (mesh_size(call, "parallelism_config_sp_size").number != 1)
		figures[FIGURE_CP] = value_implied(0);
	if (dp == 1 && figures[FIGURE_TP].number == 1 && figures[FIGURE_CP].number == 1)
		return;
	mesh->trainer = "accelerate";
	if (!figures[FIGURE_TP].number || !figures[FIGURE_CP].number || !dp || dp > COUNT_MAX)
		return;
	figures[FIGURE_DP] = copies.number == 1 ? shard : copies;
	figures[FIGURE_DP].number = dp;
	figures[FIGURE_DP].derived = shard.number != 1 && copies.number != 1;
	figures[FIGURE_WORLD] = value_implied(launch_world_so_far(call));
}

/* Any launcher of DeepSpeed's but the standard one takes its nodes from a hostfile. */
static bool uses_hostfile(const struct invocation *call)
{
	const char *type = setting_value(&call->settings, "distributed_type").text;
	const char *how = setting_in(call, "deepspeed_config", "deepspeed_multinode_launcher").text;

	if (has_mode(call) ? !call_mentions(call, "use_deepspeed") : !streq(type, "DEEPSPEED"))
		return false;
	return call->command->launch.given[LAUNCH_NODES].number != 1 && !streq(how, "standard");
}

/* False if the launch may be sized by a file that was not read. */
static bool take_file_or_defaults(struct invocation *call)
{
	const char *named = setting_argument(&call->settings, "config_file").value;
	bool is_unseen = false;
	const char *path = named ? named : accelerate_default_file(call->context, &is_unseen);

	if (is_unseen)
		return false;
	if (!path) {
		take_defaults(call);
		/* A job's other nodes may have a default file that is not here. */
		return value_is_stated(&call->command->launch.given[LAUNCH_NODES]) ||
		       call->command->job.nodes == 1;
	}
	call->settings.is_yaml = !name_fits(span_of(path), "*.json");
	if (!settings_open(&call->settings, path, named ? "accelerate's file" : NULL))
		return false;
	take_file(call);
	return true;
}

static void read_launch(struct invocation *call)
{
	struct command *command = call->command;
	struct launch *launch = &command->launch;
	struct value *nodes = &launch->given[LAUNCH_NODES];

	/* With these it starts one process, mpirun or ranks on other devices. */
	if (call_mentions(call, "cpu") || call_mentions(call, "tpu") ||
	    call_mentions(call, "tpu_cluster"))
		launch->has_unseen_options = true;
	if (!take_file_or_defaults(call))
		return;
	if (!value_is_stated(nodes))
		*nodes = (struct value){ 1, "1", { ORIGIN_IMPLIED, "--num_machines" } };
	launch->given[LAUNCH_ELSEWHERE] = (struct value){ 0 };
	launch->traits = LAUNCHER_STATIC | LAUNCHER_LOCAL;
	if (uses_hostfile(call)) {
		launch->traits = 0;
		launch->has_unseen_options |= !nodes->number || nodes->number != command->job.nodes;
	}
	if (streq(setting_value(&call->settings, "mixed_precision").text, "bf16"))
		command->gpu_features |= BIT(GPU_FEATURE_BF16);
	if (uses_mesh(call))
		take_mesh(call, &command->runs[RUN_LAUNCHER]);
}

const struct program accelerate_program = {
	"accelerate launch",
	ROLE_LAUNCHER,
	{ NAMES("accelerate"), NAMES("launch"), NAMES("accelerate.commands.launch") },
	{ switches, valued },
	keys,
	LAUNCHER_STATIC | LAUNCHER_CONFIGURED,
	.read = read_launch,
};
