/* SPDX-License-Identifier: Apache-2.0 */
/* Launches that hang, or that leave some of the allocation idle. */
#include "subjects/launch/rules.h"

static void check_master(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const struct value *master =
		&launch->given[has(launch, LAUNCH_ENDPOINT) ? LAUNCH_ENDPOINT : LAUNCH_MASTER];
	struct span host, port;

	if (!master->text || launch->min_nodes < 2 || !(launch->traits & LAUNCHER_LOCAL) ||
	    command->step.nodes < 2 ||
	    (has(launch, LAUNCH_BACKEND) && launch->traits & LAUNCHER_PLAIN &&
	     !has(launch, LAUNCH_ENDPOINT)))
		return;
	span_split(span_of(master->text), ':', &host, &port);
	if (!span_is(host, "localhost") && !after_prefix(master->text, "127."))
		return;
	findings_add(out, &launch_rules[RULE_MASTER],
		     "%s is %s, so each of the " N " nodes calls itself", master->origin.key,
		     QUOTE(master->text), command->step.nodes);
	findings_hint(out, "try $(scontrol show hostnames | head -1)");
}

/* Tasks whose arguments differ may be a sweep. */
static void check_standalone(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const bool is_told =
		has(launch, LAUNCH_STANDALONE) ||
		(launch->nodes == 1 && has(launch, LAUNCH_NODES) && launch->per_node > 1);

	if (!is_told || !(launch->traits & LAUNCHER_LOCAL) || command->varies ||
	    command->step.nodes < 2 || command->step.tasks_per_node != 1)
		return;
	findings_add(out, &launch_rules[RULE_STANDALONE],
		     "%s is set up for one node, so srun starts " N " separate runs",
		     launch->launcher, command->step.nodes);
	findings_hint(out, "give it " N " nodes and a rendezvous on the first",
		      command->step.nodes);
}

static void check_spreader(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;

	if (!(launch->traits & LAUNCHER_SPREADS) || has(launch, LAUNCH_NO_SSH) ||
	    launch->min_nodes < 2 || command->step.nodes < 2)
		return;
	findings_add_at(out, &launch_rules[RULE_LAUNCHER], LEVEL_WARN,
			"%s reaches the other nodes itself, but srun starts it on all " N,
			launch->launcher, command->step.nodes);
	findings_hint(out, "start it without srun");
}

static void check_devices(const struct command *command, struct findings *out)
{
	const struct value *devices = &command->launch.given[LAUNCH_DEVICES];
	const uint64_t gpus = command->step.gpus_per_node;
	struct span rest = span_of(devices->text), item;
	uint64_t id;

	while (devices->number && gpus && !command->job.whole_nodes &&
	       span_next(&rest, ',', &item)) {
		if (parse_number(item, gpus, COUNT_MAX, &id, NULL) < 0)
			continue;
		findings_add(out, &launch_rules[RULE_DEVICES],
			     "%s names GPU " N ", but the job has " N " on a node",
			     devices->origin.key, id, gpus);
		findings_hint(out, "use ids below " N, gpus);
		return;
	}
}

void check_hangs(const struct command *command, struct findings *out)
{
	check_master(command, out);
	check_standalone(command, out);
	check_spreader(command, out);
	check_devices(command, out);
}

static void advise_on_tasks(const struct command *command, struct findings *out)
{
	const struct step *job = &command->job;

	if (command->step.kind != STEP_BATCH || !job->tasks_asked || job->tasks < 2 ||
	    job->tasks != times(job->nodes, job->gpus_per_node) || command->picks_gpus ||
	    value_is_stated(&command->launch.given[LAUNCH_PER_NODE]))
		return;
	findings_add(out, &launch_rules[RULE_IDLE_TASKS],
		     "the job asks for " N " tasks, but without srun this runs as one process",
		     job->tasks);
	findings_hint(out, "put srun in front of it, unless it starts its own ranks");
}

void advise_on_idling(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const uint64_t gpus = command->step.gpus_per_node, nodes = command->job.nodes;
	const struct value *count =
		&launch->given[has(launch, LAUNCH_TOTAL) ? LAUNCH_TOTAL : LAUNCH_PER_NODE];

	if (command->is_alone && !launch->launcher)
		advise_on_tasks(command, out);
	if (!command->is_alone || !(launch->traits & LAUNCHER_LOCAL) || !launch->nodes)
		return;
	if (command->step.kind == STEP_BATCH && launch->nodes == 1 && nodes > 1) {
		findings_add(out, &launch_rules[RULE_IDLE_NODES],
			     "%s runs on the first node alone, and leaves " N " idle",
			     launch->launcher, nodes - 1);
		findings_suggest(out, &(struct origin){ ORIGIN_OPTION, "nodes" }, 1);
	} else if (count->number && launch->per_node && launch->per_node < gpus &&
		   command->step.tasks_per_node == 1 && !command->picks_gpus &&
		   !has(launch, LAUNCH_NO_GPUS) &&
		   !value_is_stated(&command->settings[SETTING_GENERATIONS]) &&
		   !value_is_stated(&command->settings[SETTING_ROLLOUTS])) {
		findings_add(out, &launch_rules[RULE_IDLE_GPUS],
			     "%s starts " N " rank%s on a node with " N " GPUs", launch->launcher,
			     launch->per_node, plural(launch->per_node), gpus);
		findings_suggest(out, &count->origin,
				 has(launch, LAUNCH_TOTAL) ? gpus * launch->nodes : gpus);
	}
}
