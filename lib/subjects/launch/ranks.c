/* SPDX-License-Identifier: Apache-2.0 */
/* The nodes and ranks that a command is told of, against those of its step. */
#include "subjects/launch/rules.h"

/* Suggests the options that would give STEP this many tasks on each node. */
static void suggest_tasks(const struct step *step, uint64_t per_node, const char *aside,
			  struct findings *out)
{
	struct fix fix = { .aside = aside };

	fix_change(out, &fix, &(struct origin){ ORIGIN_OPTION, "ntasks-per-node" }, per_node);
	if (step->total_asked && step->nodes)
		fix_change(out, &fix, &(struct origin){ ORIGIN_OPTION, "ntasks" },
			   step->nodes * per_node);
	findings_add_fix(out, findings_last(out), &fix);
}

/* Several launchers on a node are fine if they share its GPUs out and each counts as a node. */
static bool check_copies(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const struct step *step = &command->step;
	uint64_t copies = step->tasks_per_node, gpus = step->gpus_per_node;
	uint64_t total = launch->given[LAUNCH_TOTAL].number;
	enum level level = LEVEL_WARN;
	struct text harm = { 0 };

	if (step->kind != STEP_SRUN || copies < 2)
		return false;
	if (gpus && launch->per_node > 1 && copies * launch->per_node > gpus) {
		level = LEVEL_REFUSE;
		text_printf(&harm, "each starts " N " ranks: " N " for " N " GPU%s",
			    launch->per_node, copies * launch->per_node, gpus, plural(gpus));
	} else if (launch->nodes > 1 && launch->nodes == step->nodes) {
		level = LEVEL_REFUSE;
		text_printf(&harm, "%s has room for " N " of the " N,
			    SPELLED(launch->given[LAUNCH_NODES], launch->nodes), launch->nodes,
			    step->tasks);
	} else if (copies == gpus && !launch->nodes && total > 1 &&
		   !(launch->traits & LAUNCHER_FINAL && has(launch, LAUNCH_ELSEWHERE))) {
		text_printf(&harm, "each starts ranks of its own (%s)",
			    SPELLED(launch->given[LAUNCH_TOTAL], total));
	} else if (copies == gpus && launch->every_gpu && !step->gpus_per_task &&
		   !command->picks_gpus) {
		text_add(&harm, "each starts a rank for every GPU that it sees");
	} else if (!gpus && copies == launch->per_node) {
		text_printf(&harm, "each starts " N " ranks: " N " in all", copies,
			    copies * copies);
	} else {
		return false;
	}
	findings_add_at(out, &launch_rules[RULE_LAUNCHER], level,
			"srun starts %s " N " times on a node, and %s", launch->launcher, copies,
			text_string(&harm));
	suggest_tasks(step, 1,
		      step->gpus_per_task ? ", with GPUs by the node and not by the task" : NULL,
		      out);
	text_free(&harm);
	return true;
}

/* A script's only launcher would be rank 0. With another rank, other jobs bring the rest. */
static bool joins_other_jobs(const struct command *command)
{
	const struct value *rank = &command->launch.given[LAUNCH_NODE_RANK];

	return command->joins_other_jobs ||
	       (command->step.kind == STEP_BATCH && command->job.nodes == 1 &&
		value_is_stated(rank) && !streq(rank->text, "0"));
}

/* A rendezvous for a fixed number of nodes has no place for further launchers. */
static void check_spare_launchers(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const struct step *step = &command->step;

	if (!(launch->traits & LAUNCHER_LOCAL) || step->kind != STEP_SRUN || launch->nodes < 2 ||
	    step->tasks_per_node != 1 || step->tasks <= launch->nodes ||
	    (has(launch, LAUNCH_NODE_RANK) && !launch->given[LAUNCH_NODE_RANK].text))
		return;
	findings_add_at(out, &launch_rules[RULE_NODES], LEVEL_WARN,
			"srun starts %s on " N " nodes, but %s has room for " N, launch->launcher,
			step->tasks, SPELLED(launch->given[LAUNCH_NODES], launch->nodes),
			launch->nodes);
	findings_suggest(out, &launch->given[LAUNCH_NODES].origin, step->tasks);
}

/* Launchers that aren't plain can reach the job's other nodes themselves, by ssh. */
static void check_nodes(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const struct origin *given = &launch->given[LAUNCH_NODES].origin;
	const struct step *step = &command->step, *job = &command->job;
	bool alone = launch->traits & LAUNCHER_LOCAL && !command->has_background_steps;
	bool one_per_node = step->kind == STEP_BATCH ? !command->has_background_steps
						     : step->tasks_per_node == 1;
	uint64_t wanted = launch->min_nodes;

	if (wanted < 2 || step->kind == STEP_UNKNOWN || launch->traits & LAUNCHER_POOLED ||
	    joins_other_jobs(command))
		return;
	if (job->nodes && wanted > job->nodes && one_per_node) {
		findings_add(out, &launch_rules[RULE_NODES],
			     "%s waits for " N " nodes, but the job has " N, launch->launcher,
			     wanted, job->nodes);
		findings_suggest(out, given, job->nodes);
		findings_suggest(out, &(struct origin){ ORIGIN_OPTION, "nodes" }, wanted);
	} else if (alone && step->kind == STEP_SRUN && step->tasks && wanted > step->tasks) {
		findings_add(out, &launch_rules[RULE_NODES],
			     "%s waits for " N " nodes, but srun starts it on " N, launch->launcher,
			     wanted, step->tasks);
		findings_suggest(out, given, step->tasks);
	} else if (alone && step->kind == STEP_BATCH && job->nodes) {
		findings_add_at(out, &launch_rules[RULE_NODES], LEVEL_WARN,
				"%s waits for " N
				" nodes, but without srun it runs on the first alone",
				launch->launcher, wanted);
		findings_hint(out, "try srun --ntasks-per-node=1 in front of it");
	}
}

/* The option that counts the ranks, if a fix can change it. Else NULL. */
static const struct origin *rank_option(const struct launch *launch)
{
	const struct value *count =
		&launch->given[launch->given[LAUNCH_TOTAL].number ? LAUNCH_TOTAL : LAUNCH_PER_NODE];

	return count->origin.key && !count->derived ? &count->origin : NULL;
}

static void suggest_per_node(const struct launch *launch, uint64_t ranks, struct findings *out)
{
	if (launch->given[LAUNCH_TOTAL].number && launch->nodes)
		ranks *= launch->nodes;
	if (rank_option(launch))
		findings_suggest(out, rank_option(launch), ranks);
}

/* These three return true if they find more ranks than GPUs. */
static bool check_node_gpus(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const uint64_t gpus = command->step.gpus_per_node;

	if (!gpus || launch->per_node <= gpus)
		return false;
	findings_add(out, &launch_rules[RULE_PROCESSES],
		     "%s starts " N " ranks on a node with " N " GPU%s", launch->launcher,
		     launch->per_node, gpus, plural(gpus));
	suggest_per_node(launch, gpus, out);
	return true;
}

static bool check_job_gpus(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const struct step *job = &command->job, *step = &command->step;
	const uint64_t total = launch->given[LAUNCH_TOTAL].number;
	const bool is_pooled = launch->traits & LAUNCHER_POOLED && launch->nodes > 1;
	const bool spans_job = total || is_pooled;
	uint64_t ranks = launch->per_node, gpus = 0;

	/* accelerate rounds its total down to the same count on each node. */
	if (spans_job)
		ranks = launch->world ? launch->world : total;
	if (step->kind == STEP_UNKNOWN && total && launch->traits & LAUNCHER_SPREADS)
		gpus = times(job->nodes, job->gpus_per_node);
	else if (step->gpus_per_node)
		gpus = spans_job ? times(job->nodes, job->gpus_per_node) : 0;
	else if (step->kind != STEP_UNKNOWN)
		gpus = job->job_gpus; /* however Slurm spreads those of --gpus, no node gets more */
	if (!gpus || ranks <= gpus || job->whole_nodes || command->joins_other_jobs)
		return false;
	findings_add(out, &launch_rules[RULE_PROCESSES],
		     "%s starts " N " ranks in a job with " N " GPU%s", launch->launcher, ranks,
		     gpus, plural(gpus));
	if (is_pooled && job->nodes)
		findings_suggest(out, &launch->given[LAUNCH_NODES].origin, job->nodes);
	else if (rank_option(launch))
		findings_suggest(out, rank_option(launch), gpus);
	return true;
}

static bool check_listed_gpus(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const struct value *devices = &launch->given[LAUNCH_DEVICES];
	uint64_t ranks = launch->per_node;

	if (!ranks && command->job.nodes == 1)
		ranks = launch->given[LAUNCH_TOTAL].number;
	if (!devices->number || ranks <= devices->number)
		return false;
	findings_add(out, &launch_rules[RULE_PROCESSES],
		     "%s starts " N " ranks on a node, but %s shows it " N " GPU%s",
		     launch->launcher, ranks, devices->origin.key, devices->number,
		     plural(devices->number));
	suggest_per_node(launch, devices->number, out);
	return true;
}

static void check_processes(const struct command *command, struct findings *out)
{
	const struct finding *found;

	if (!check_node_gpus(command, out) && !check_job_gpus(command, out) &&
	    !check_listed_gpus(command, out))
		return;
	found = findings_last(out);
	if (found && !found->fix_count)
		findings_hint(out, "start fewer ranks, or ask for more GPUs");
}

/* Other backends hand out the ranks themselves, and ignore the option. */
static bool ranks_statically(const struct launch *launch)
{
	if (!(launch->traits & LAUNCHER_STATIC) || has(launch, LAUNCH_STANDALONE))
		return false;
	if (has(launch, LAUNCH_BACKEND))
		return streq(launch->given[LAUNCH_BACKEND].text, "static");
	return !has(launch, LAUNCH_ELSEWHERE) || !(launch->traits & LAUNCHER_CONFIGURED);
}

static void check_node_rank(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const struct value *rank = &launch->given[LAUNCH_NODE_RANK];
	uint64_t nodes = command->step.nodes, fixed;

	/* accelerate and DeepSpeed ignore the rank on a single node. */
	if (launch->nodes && rank->number >= launch->nodes && ranks_statically(launch) &&
	    (launch->nodes > 1 || launch->traits & LAUNCHER_PLAIN)) {
		findings_add(out, &launch_rules[RULE_NODE_RANK],
			     "%s is no rank of " N " node%s, which count from 0",
			     SPELLED(*rank, rank->number), launch->nodes, plural(launch->nodes));
		findings_suggest(out, &rank->origin, launch->nodes - 1);
		return;
	}
	if (command->step.kind != STEP_SRUN || nodes < 2 || command->step.tasks < 2 ||
	    launch->min_nodes < 2 || !ranks_statically(launch))
		return;
	if (!value_is_stated(rank) && launch->traits & LAUNCHER_PLAIN) {
		findings_add(out, &launch_rules[RULE_NODE_RANK],
			     "all " N " nodes take node rank 0, since %s is given none", nodes,
			     launch->launcher);
		findings_hint(out, "try --rdzv_backend=c10d with --rdzv_endpoint");
	} else if (rank->text && rank->origin.kind == ORIGIN_IMPLIED) {
		findings_add(out, &launch_rules[RULE_NODE_RANK],
			     "all " N " nodes take node rank 0, since %s is not set", nodes,
			     rank->origin.key);
		findings_hint(out, "try srun bash -c '%s=$SLURM_NODEID ...', in single quotes",
			      rank->origin.key);
	} else if (rank->text &&
		   parse_number(span_of(rank->text), 0, COUNT_MAX, &fixed, NULL) == 0) {
		findings_add(out, &launch_rules[RULE_NODE_RANK],
			     "all " N " nodes get %s, since the value is fixed before srun starts",
			     nodes, SPELLED(*rank, fixed));
		findings_hint(out, "try srun bash -c '... %s=$SLURM_NODEID ...', in single quotes",
			      rank->origin.kind == ORIGIN_YAML ? "--machine_rank"
							       : rank->origin.key);
	}
}

/* Under srun, Lightning starts no processes, and needs a task for each rank. */
void check_tasks(const struct command *command, struct findings *out)
{
	const struct value *devices = &command->launch.given[LAUNCH_PER_NODE];
	const struct value *nodes = &command->launch.given[LAUNCH_NODES];
	const struct step *step = &command->step;
	const uint64_t count = devices->number;

	if (step->kind == STEP_BATCH) {
		if (command->launch.world < 2)
			return;
		findings_add(out, &launch_rules[RULE_TASKS],
			     "Lightning waits for srun to start its " N
			     " ranks, but there is no srun",
			     command->launch.world);
		findings_hint(out, "put srun in front of it");
		return;
	}
	if (count && step->tasks_per_node && count != step->tasks_per_node &&
	    (count > 1 || !step->gpus_per_task)) {
		findings_add(out, &launch_rules[RULE_TASKS],
			     "%s is " N ", but srun starts " N " task%s on a node",
			     devices->origin.key, count, step->tasks_per_node,
			     plural(step->tasks_per_node));
		suggest_tasks(step, count, NULL, out);
	} else if (step->gpus_per_task && count > step->gpus_per_task) {
		findings_add(out, &launch_rules[RULE_TASKS],
			     "%s is " N ", but --gpus-per-task shows each task " N " GPU%s",
			     devices->origin.key, count, step->gpus_per_task,
			     plural(step->gpus_per_task));
		findings_hint(out, "try --gpus-per-node=" N " in its place", count);
	}
	if (nodes->number && step->nodes && nodes->number != step->nodes)
		findings_add(out, &launch_rules[RULE_TASKS],
			     "%s is " N ", but srun uses " N " node%s", nodes->origin.key,
			     nodes->number, step->nodes, plural(step->nodes));
}

void check_ranks(const struct command *command, struct findings *out)
{
	if (!check_copies(command, out)) {
		check_nodes(command, out);
		check_spare_launchers(command, out);
	}
	if (!has(&command->launch, LAUNCH_NO_GPUS) && !command->hides_gpus)
		check_processes(command, out);
	check_node_rank(command, out);
}
