/* SPDX-License-Identifier: Apache-2.0 */
/* How many ranks a command starts, and where: by a launcher's options, or by srun's tasks. */
#include <ctype.h>
#include <stdio.h>

#include "readers/programs/program.h"

struct value launch_variable(const struct invocation *call, const char *name)
{
	const char *value = walk_getenv(call->context, name);

	return argument_value(&(struct argument){ span_of(value ? name : NULL), value, true },
			      walk_arena(call->context));
}

/* An option that comes from the environment has no spelling to fix, so it counts as unknown. */
static void take_variables(const struct invocation *call, struct argument *given)
{
	const char *prefix = call->program->variable_prefix;

	for (const struct key *key = call->program->keys; prefix && key->name; key++) {
		char variable[64];

		snprintf(variable, sizeof(variable), "%s%s", prefix, key->name);
		for (char *c = variable; *c; c++)
			*c = (char)toupper((unsigned char)*c);
		if (!given[key->meaning].key.at && shell_getenv(call->context->shell, variable).at)
			given[key->meaning] = (struct argument){ span_of(key->name), UNKNOWN_ARGS };
	}
}

static void check_master(const struct invocation *call, const struct argument *master)
{
	if (master->value && after_prefix(master->value, NODE_LIST) && call->command->job.nodes > 1)
		walk_report(call->context, ISSUE_NODE_LIST,
			    "try $(scontrol show hostnames | head -1)",
			    "%.*s is the list of all the job's nodes, which is no host's name",
			    SPAN_ARGS(master->key));
}

static void count_nodes(struct launch *launch)
{
	const struct value *nodes = &launch->given[LAUNCH_NODES];
	unsigned traits = launch->traits;
	struct span least, most;
	uint64_t min, max;

	if (!value_is_stated(nodes)) {
		if (traits & LAUNCHER_PLAIN ||
		    (!(traits & (LAUNCHER_CONFIGURED | LAUNCHER_FINAL)) &&
		     !value_is_stated(&launch->given[LAUNCH_ELSEWHERE])))
			launch->min_nodes = launch->nodes = 1;
		return;
	}
	if (!span_split(span_of(nodes->text ? nodes->text : ""), ':', &least, &most))
		most = least;
	if (parse_number(least, 1, COUNT_MAX, &min, NULL) < 0)
		return;
	launch->min_nodes = min;
	if (parse_number(most, min, min, &max, NULL) == 0)
		launch->nodes = min;
}

static bool takes_every_gpu(const struct launch *launch)
{
	const struct value *given = launch->given;

	if (launch->traits & (LAUNCHER_PLAIN | LAUNCHER_FINAL))
		return streq(given[LAUNCH_PER_NODE].text, "gpu") ||
		       streq(given[LAUNCH_PER_NODE].text, "auto");
	return !value_is_stated(&given[LAUNCH_PER_NODE]) &&
	       !value_is_stated(&given[LAUNCH_TOTAL]) && !value_is_stated(&given[LAUNCH_ELSEWHERE]);
}

static void count_ranks(struct launch *launch, uint64_t visible_gpus)
{
	const struct value *per_node = &launch->given[LAUNCH_PER_NODE];
	const uint64_t total = launch->given[LAUNCH_TOTAL].number;

	launch->every_gpu = takes_every_gpu(launch);
	launch->per_node = per_node->number;
	if (!value_is_stated(per_node) && launch->traits & LAUNCHER_PLAIN)
		launch->per_node = 1;
	if (launch->every_gpu && !(launch->traits & LAUNCHER_CONFIGURED))
		launch->per_node = visible_gpus;
	if (total && launch->nodes)
		launch->per_node = total / launch->nodes;
	if (!(launch->traits & LAUNCHER_FINAL) || launch->traits & LAUNCHER_POOLED)
		launch->world = total && !launch->nodes ? total : launch->nodes * launch->per_node;
}

/* Counts the ids in a list such as 0,1,2. Any other text leaves the count unknown. */
static void count_devices(struct value *list)
{
	struct span rest = span_of(list->text), id;

	for (list->number = 0; span_next(&rest, ',', &id); list->number++) {
		if (parse_number(id, 0, COUNT_MAX, &(uint64_t){ 0 }, NULL) < 0) {
			list->number = 0;
			return;
		}
	}
}

uint64_t launch_shown_gpus(const struct command_context *context)
{
	struct value list = { .text = walk_own(context, walk_device_variable(context)) };

	count_devices(&list);
	return list.number ? list.number : walk_visible_gpus(context);
}

/* The GPUs that the launcher is told to use, or else those that the script shows it. */
static void take_devices(const struct command_context *context, struct launch *launch)
{
	struct value *devices = &launch->given[LAUNCH_DEVICES];
	const char *variable = walk_device_variable(context),
		   *visible = walk_own(context, variable);
	/* A launcher that reaches other nodes drops the variable if it is given a count or a
	 * filter. */
	const bool drops_variable = launch->traits & LAUNCHER_SPREADS && !takes_every_gpu(launch);

	if (visible && !drops_variable &&
	    (!value_is_stated(devices) || streq(devices->text, "all")))
		*devices = argument_value(&(struct argument){ span_of(variable), visible, true },
					  walk_arena(context));
	count_devices(devices);
}

static void count(const struct command_context *context, struct launch *launch)
{
	uint64_t gpus;

	if (launch->has_unseen_options)
		return;
	take_devices(context, launch);
	gpus = launch->given[LAUNCH_DEVICES].number;
	count_nodes(launch);
	count_ranks(launch, gpus ? gpus : walk_visible_gpus(context));
}

uint64_t launch_world_so_far(const struct invocation *call)
{
	struct launch launch = call->command->launch;

	count(call->context, &launch);
	return launch.world;
}

void launch_read(struct invocation *call)
{
	const struct program *launcher = call->program;
	struct argument given[LAUNCH_OPTION_COUNT] = { 0 };
	struct command *command = call->command;
	struct launch *launch = &command->launch;

	*launch = (struct launch){ launcher->name, launcher->traits,
				   .has_unseen_options = call->settings.has_open_gap };
	settings_take(&call->settings, launcher->keys, true, given);
	take_variables(call, given);
	given[LAUNCH_UNKNOWN] = call->settings.unknown;
	command->has_unknown_option |= call->settings.unknown.key.at != NULL;
	for (enum launch_option option = 0; option < LAUNCH_OPTION_COUNT; option++)
		launch->given[option] = argument_value(&given[option], walk_arena(call->context));
	check_master(call, given[LAUNCH_ENDPOINT].key.at ? &given[LAUNCH_ENDPOINT]
							 : &given[LAUNCH_MASTER]);
	if (launcher->read)
		launcher->read(call);
	/* The ranks of a pool run in other steps, or even in other jobs. */
	if (launch->traits & LAUNCHER_POOLED) {
		launch->has_unseen_options |= call->context->state->pool == POOL_OF_OTHERS;
		if (command->step.own_gpus)
			command->step.gpus_per_node =
				command->job.whole_nodes ? 0 : command->job.gpus_per_node;
	}
	count(call->context, launch);
}

/* A task count alone is never the world: there must be a task for each GPU. */
static void count_tasks(const struct script_state *state, struct launch *launch)
{
	const struct step *step = &state->step;

	if (!step->tasks || step->tasks != times(step->nodes, step->gpus_per_node) ||
	    (step->kind == STEP_BATCH && state->job.nodes != 1))
		return;
	launch->nodes = step->nodes;
	launch->per_node = step->gpus_per_node;
	launch->world = step->tasks;
}

/*
 * Lightning leaves the start of its ranks to srun if SLURM_NTASKS is set, unless the job is called
 * bash or interactive (lightning/fabric/plugins/environments/slurm.py, Lightning 2.6).
 */
static bool lightning_expects_tasks(const struct invocation *call)
{
	const struct script_state *state = call->context->state;
	const char *name = state->script->request.value[RESOURCE_JOB_NAME];

	if (streq(name, "bash") || name_fits(span_of(name), "*interactive*") ||
	    shell_assigned_at(call->context->shell, "SLURM_JOB_NAME") ||
	    walk_resizes_job(call->context) ||
	    settings_may_hide(&call->settings, call->program->keys))
		return false;
	return state->step.kind == STEP_SRUN ||
	       (state->step.kind == STEP_BATCH && state->job.tasks_asked && state->job.tasks > 1);
}

static bool script_sets_other_world(const struct command_context *context, uint64_t *world)
{
	return shell_assigned_at(context->shell, "WORLD_SIZE") &&
	       (parse_number(shell_getenv(context->shell, "WORLD_SIZE"), 1, COUNT_MAX, world,
			     NULL) < 0 ||
		*world != context->state->step.tasks);
}

/* The first of these counts: a wrapper that starts ranks, Lightning's flags, WORLD_SIZE, srun. */
void launch_count_direct(const struct invocation *call)
{
	const struct script_state *state = call->context->state;
	struct launch *launch = &call->command->launch;
	struct value *nodes = &launch->given[LAUNCH_NODES],
		     *devices = &launch->given[LAUNCH_PER_NODE];
	/* A lone process may as well convert a checkpoint to the sizes that it is given. */
	const bool may_be_a_tool = state->step.tasks == 1 && !call_has(call, MEANS_TRAINS);

	if (call->program->rules == FRAMEWORK_OTHER) {
		count_tasks(state, launch);
		return;
	}
	if (state->outer_launch) {
		*launch = *state->outer_launch;
		return;
	}
	*nodes = argument_value(&call->given[MEANS_NODES], walk_arena(call->context));
	*devices = argument_value(&call->given[MEANS_DEVICES], walk_arena(call->context));
	launch->needs_tasks = lightning_expects_tasks(call);
	if (nodes->number && devices->number) {
		launch->nodes = nodes->number;
		launch->per_node = devices->number;
		launch->world = nodes->number * devices->number;
		return;
	}
	nodes->derived = devices->derived = true;
	if (state->step.kind == STEP_UNKNOWN ||
	    script_sets_other_world(call->context, &launch->world))
		return;
	if (state->step.kind == STEP_SRUN && !may_be_a_tool)
		count_tasks(state, launch);
}
