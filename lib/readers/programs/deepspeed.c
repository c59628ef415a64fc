/* SPDX-License-Identifier: Apache-2.0 */
/*
 * DeepSpeed's launcher, which takes its nodes from a hostfile and ranks them itself, and the file
 * that any program may be given. From deepspeed/launcher/runner.py and runtime/config.py, in 0.20.
 */
#include <inttypes.h>
#include <unistd.h>

#include "readers/hf/config.h"
#include "readers/programs/program.h"
#include "readers/script/files.h"

#define DEFAULT_HOSTFILE "/job/hostfile"

/* With those of older releases, and of EleutherAI's fork. */
/* clang-format off */
static const char *const switches[] = {
	"h", "help", "q", "quiet", "module", "no_python", "no_local_rank", "no_ssh", "no_ssh_check",
	"force_multi", "save_pid", "bind_cores_to_rank", "elastic_training", "detect_nvlink_pairs",
	NULL,
};
static const char *const valued[] = {
	"H", "hostfile", "i", "include", "e", "exclude", "num_nodes", "min_elastic_nodes",
	"max_elastic_nodes", "num_gpus", "num_accelerators", "master_port", "master_addr",
	"node_rank", "launcher", "launcher_args", "enable_each_rank_log", "autotuning",
	"bind_core_list", "ssh_port", "venv_script", "log_level", "comment", "account", NULL,
};
/* clang-format on */

static const struct key launcher_keys[] = {
	{ "num_nodes", LAUNCH_NODES },
	{ "num_gpus", LAUNCH_PER_NODE },
	{ "num_accelerators", LAUNCH_PER_NODE },
	{ "node_rank", LAUNCH_NODE_RANK },
	{ "no_ssh", LAUNCH_NO_SSH },
	{ "hostfile", LAUNCH_ELSEWHERE },
	{ "H", LAUNCH_ELSEWHERE },
	{ "include", LAUNCH_ELSEWHERE },
	{ "i", LAUNCH_ELSEWHERE },
	{ "exclude", LAUNCH_ELSEWHERE },
	{ "e", LAUNCH_ELSEWHERE },
	{ 0 },
};

struct hosts {
	uint64_t count, slots; /* slots is 0 if the hosts differ */
};

/* Each line is "HOST slots=N". The count is 0 if the file is anything else. */
static struct hosts parse_hosts(struct span text)
{
	struct hosts hosts = { 0 };
	struct span line, name, number;
	uint64_t slots;

	if (!shell_known_span(text))
		return hosts;
	while (span_next(&text, '\n', &line)) {
		if (!line.length || *line.at == '#')
			continue;
		span_split(line, '=', &name, &number);
		if (!name_fits(name, "* slots") ||
		    parse_number(number, 1, COUNT_MAX, &slots, NULL) < 0)
			return (struct hosts){ 0 };
		hosts.slots = hosts.count && hosts.slots != slots ? 0 : slots;
		hosts.count++;
	}
	return hosts;
}

static const char *hostfile_of(const struct invocation *call)
{
	const char *path = setting_text(&call->settings, "hostfile");

	return path ? path : setting_text(&call->settings, "H");
}

static bool has_filter(const struct invocation *call)
{
	return settings_mention(&call->settings, NAMES("i", "include", "e", "exclude"));
}

static struct hosts read_hosts(const struct invocation *call)
{
	const struct script_state *state = call->context->state;

	/* Most jobs write the file anew, some by a program that is not given its name. */
	if (!hostfile_of(call) || has_filter(call) || call_mentions(call, "*elastic*") ||
	    state->may_have_written || state->contained ||
	    shell_has_forgotten(call->context->shell))
		return (struct hosts){ 0 };
	return parse_hosts(files_text(call->context, hostfile_of(call)));
}

/* --include localhost:0,1 is a list of this node's GPUs. */
static void take_local_filter(struct launch *launch)
{
	struct value *filter = &launch->given[LAUNCH_ELSEWHERE];
	const char *ids = filter->text ? after_prefix(filter->text, "localhost:") : NULL;
	uint64_t count = 1;

	if (!ids || !name_among(span_of(filter->origin.key), NAMES("-i", "--i*")))
		return;
	for (const char *at = ids; *at; at++)
		count += *at == ',';
	if (!*ids || ids[strspn(ids, "0123456789,")])
		count = 0;
	launch->given[LAUNCH_DEVICES] = (struct value){ .text = ids, .origin = filter->origin };
	launch->given[LAUNCH_PER_NODE] =
		(struct value){ count, .origin = filter->origin, .derived = true };
	*filter = (struct value){ 0 };
}

static void check_options(const struct invocation *call)
{
	const struct launch *launch = &call->command->launch;
	const struct script_state *state = call->context->state;

	if (launch->has_unseen_options || call->settings.has_gap)
		return;
	if (has_filter(call) && (value_is_stated(&launch->given[LAUNCH_NODES]) ||
				 value_is_stated(&launch->given[LAUNCH_PER_NODE])))
		walk_report(
			call->context, ISSUE_ARGUMENTS, "keep the counts or the list",
			"deepspeed stops if it has --include or --exclude beside --num_nodes or "
			"--num_gpus");
	else if (launch->given[LAUNCH_NODES].number > 1 && !hostfile_of(call) &&
		 !state->contained && !state->may_have_written &&
		 access(DEFAULT_HOSTFILE, F_OK) < 0)
		walk_report(call->context, ISSUE_ARGUMENTS,
			    "give it --hostfile, with a line such as 'n1 slots=8' for each node",
			    "deepspeed stops if it has several nodes and no hostfile");
}

/* Over pdsh, it passes on only the variables whose names start with one of its EXPORT_ENVS. */
static void note_pdsh(const struct invocation *call)
{
	const char *launcher = setting_text(&call->settings, "launcher");
	const struct launch *launch = &call->command->launch;

	if (hostfile_of(call) && !value_is_stated(&launch->given[LAUNCH_NO_SSH]) &&
	    call->command->job.nodes != 1 && launch->given[LAUNCH_NODES].number != 1 &&
	    (!launcher || span_is_nocase(span_of(launcher), "pdsh")))
		walk_report(call->context, ISSUE_DROPS_VARIABLES,
			    "start it on each node with srun and --no_ssh, or use torchrun",
			    "deepspeed starts its ranks over pdsh, which passes on few variables");
}

static void read_launch(struct invocation *call)
{
	const struct hosts hosts = read_hosts(call);
	struct command *command = call->command;
	struct launch *launch = &command->launch;
	struct value *nodes = &launch->given[LAUNCH_NODES], *gpus = &launch->given[LAUNCH_PER_NODE];

	check_options(call);
	/* --node_rank counts only where the launcher is started on each node. */
	if (!value_is_stated(&launch->given[LAUNCH_NO_SSH]))
		launch->traits &= ~(unsigned)LAUNCHER_STATIC;
	/* --num_nodes only cuts the hostfile short. */
	if (hosts.count && (!value_is_stated(nodes) || nodes->number > hosts.count))
		*nodes = (struct value){ hosts.count,
					 arena_printf(walk_arena(call->context), "%" PRIu64,
						      hosts.count),
					 { ORIGIN_IMPLIED, "--num_nodes" } };
	if (!hosts.count && value_is_stated(&launch->given[LAUNCH_ELSEWHERE]) &&
	    command->job.nodes && nodes->number > command->job.nodes)
		*nodes = value_implied(0);
	if (hosts.slots && !value_is_stated(gpus))
		*gpus = (struct value){ hosts.slots, .origin = { ORIGIN_IMPLIED, "--num_gpus" } };
	note_pdsh(call);
	take_local_filter(launch);
}

const struct program deepspeed_program = {
	"deepspeed",
	ROLE_LAUNCHER,
	{ NAMES("deepspeed", "ds"), .modules = NAMES("deepspeed.launcher.runner") },
	{ switches, valued, .abbreviation_min = 1 },
	launcher_keys,
	LAUNCHER_STATIC | LAUNCHER_SPREADS,
	.read = read_launch,
};

/* The launcher starts this on each node, with all the ranks in --world_info, in base64. */
static void read_node_launch(struct invocation *call)
{
	call->command->launch.has_unseen_options = true;
}

const struct program deepspeed_node_program = {
	"deepspeed.launcher.launch",
	ROLE_LAUNCHER,
	{ .modules = NAMES("deepspeed.launcher.launch") },
	.traits = LAUNCHER_FINAL,
	.read = read_node_launch,
};

bool deepspeed_read_file(const struct invocation *call, const char *path, bool is_strict_json,
			 struct config *out)
{
	struct program_settings file = { call->context };
	struct value *settings = call->command->settings;
	/* DeepSpeed's own parser takes Hjson, so only Trainer's file can be called broken. */
	const bool must_parse = is_strict_json && name_fits(span_of(path), "*.json");
	const bool is_read = settings_open(&file, path, must_parse ? "the DeepSpeed file" : NULL) &&
			     config_take(path, file.root, out, NULL) == 0;

	out->path = file.file;
	settings[SETTING_FILE_FP16] = setting_switch(&file, "fp16.enabled");
	settings[SETTING_FILE_BF16] = setting_switch(&file, "bf16.enabled");
	settings[SETTING_FILE_MICRO_BATCH] = setting_value(&file, "train_micro_batch_size_per_gpu");
	settings[SETTING_FILE_GRAD_ACCUM] = setting_value(&file, "gradient_accumulation_steps");
	if (settings[SETTING_FILE_BF16].number == SWITCH_YES)
		call->command->gpu_features |= BIT(GPU_FEATURE_BF16);
	settings_free(&file);
	return is_read;
}

void deepspeed_take_batch(const struct config *file, struct run flags, struct run *run)
{
	*run = (struct run){ "deepspeed", FRAMEWORK_DEEPSPEED, file->path,
			     .obstacle = flags.obstacle };
	FOR_EACH_FIGURE(figure, REPLICA_FIGURES | FIGURE(WORLD))
		run->figures[figure] = flags.figures[figure];
	FOR_EACH_FIGURE(figure, BATCH_FIGURES)
		if (file->figures[figure].number)
			run->figures[figure] = file->figures[figure];
	if (file->own_sizes) {
		run->figures[FIGURE_WORLD] = (struct value){ 0 };
		run->obstacle = "its DeepSpeed file sets parallel sizes of its own";
	}
}

/* Beside the file's name: any hint that a program splits its model, or sets its own batch. */
static const struct key client_keys[] = {
	{ "deepspeed", MEANS_TRAINS, KEY_IDENTIFIES },
	{ "deepspeed_config", MEANS_TRAINS, KEY_IDENTIFIES },
	{ "per_device_train_batch_size", FIGURE_MICRO_BATCH },
	{ "gradient_accumulation_steps", FIGURE_GRAD_ACCUM },
	{ "auto_find_batch_size", MEANS_OVERRIDDEN },
	{ "*batch_size*", MEANS_LOOSE_BATCH, KEY_SWITCH },
	{ "*parallel*", MEANS_MORE_RANKS },
	{ "*stages", MEANS_MORE_RANKS },
	{ "*ulysses*", MEANS_MORE_RANKS },
	{ "*p_size", MEANS_MORE_RANKS },
	{ "tp", MEANS_MORE_RANKS },
	{ "pp", MEANS_MORE_RANKS },
	{ "sp", MEANS_MORE_RANKS },
	{ "mp", MEANS_MORE_RANKS },
	{ 0 },
};

/* Trainer takes the file as --deepspeed FILE, and other programs as --deepspeed_config. */
static void read_client(struct invocation *call)
{
	const char *trainers_path = setting_argument(&call->settings, "deepspeed").value;
	const char *path = trainers_path;
	struct run *run = &call->command->runs[RUN_TRAINER];
	struct config file;
	struct run flags;

	if (transformers_read(call, call->command->launch.world) || !trainer_take_figures(call))
		return;
	/* A program that takes a batch size as well may write it over the file's. */
	if (!path && !call_has(call, MEANS_LOOSE_BATCH) && !call_has(call, FIGURE_MICRO_BATCH) &&
	    !call_has(call, FIGURE_GRAD_ACCUM))
		path = setting_argument(&call->settings, "deepspeed_config").value;
	if (!path || !deepspeed_read_file(call, path, trainers_path != NULL, &file))
		return;
	flags = *run;
	deepspeed_take_batch(&file, flags, run);
	/* Trainer's flags fill in what the file leaves on "auto". */
	FOR_EACH_FIGURE(figure, trainers_path ? BATCH_FIGURES : 0)
		if (!run->figures[figure].number)
			run->figures[figure] = flags.figures[figure];
	transformers_take_floor(call, &file);
}

const struct program deepspeed_client_program = {
	"deepspeed",	     ROLE_TRAINER, .keys = client_keys, .rules = FRAMEWORK_DEEPSPEED,
	.read = read_client,
};
