/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/srun.h"

#include <inttypes.h>
#include <stdio.h>

#include "readers/settings.h"
#include "slurm/job_size.h"

static void forget_tasks(struct step *step)
{
	step->tasks = step->tasks_per_node = 0;
}

/* With a total, a per-node figure is only a limit; one that contradicts it proves nothing. */
static void place_tasks(struct step *step, uint64_t tasks, uint64_t per_node)
{
	step->tasks_asked = tasks || per_node;
	step->total_asked |= tasks != 0;
	if (!tasks) {
		step->tasks_per_node = per_node ? per_node : 1;
		step->tasks = times(step->nodes, step->tasks_per_node);
		return;
	}
	step->tasks = tasks;
	step->tasks_per_node = largest_share(tasks, step->nodes);
	if (per_node && step->tasks_per_node > per_node)
		forget_tasks(step);
}

static bool gives_size(const struct request *request)
{
	return request->value[RESOURCE_NODES] || request->value[RESOURCE_NTASKS] ||
	       request->value[RESOURCE_GPUS];
}

struct step step_of_request(const struct request *request, uint64_t site_per_node, bool complete)
{
	struct job_size size = job_size_of(request, site_per_node);
	struct step step = { STEP_SRUN, .gpus_per_node = size.per_node,
			     .job_gpus = request_count(request, RESOURCE_GPUS) ? size.max_gpus : 0,
			     .gpus_per_task = size.per_task,
			     .whole_nodes = request->value[RESOURCE_EXCLUSIVE] != NULL };
	uint64_t tasks = request_count(request, RESOURCE_NTASKS);
	uint64_t per_node = request_count(request, RESOURCE_NTASKS_PER_NODE);
	uint64_t per_gpu = request_count(request, RESOURCE_NTASKS_PER_GPU);

	if (request->unknown || request->heterogeneous)
		return (struct step){ STEP_SRUN, .tasks_asked = true };
	if (size.min_nodes == size.max_nodes && (complete || gives_size(request)))
		step.nodes = size.min_nodes;
	if (per_gpu && !tasks)
		per_node = times(per_gpu, size.per_node);
	place_tasks(&step, tasks, per_node);
	/* Slurm derives the tasks from these too. */
	if (!step.tasks_asked && (per_gpu || size.per_task)) {
		step.tasks_asked = true;
		if (per_gpu || size.per_node != size.per_task)
			forget_tasks(&step);
	}
	return step;
}

/*
 * From srun --help and src/common/slurm_opt.c of Slurm 21.08 to 26.05, and from pyxis 0.20.
 * tests/portable holds the two lists to the newest srun.
 */
/* clang-format off */
static const struct grammar grammar = {
	NAMES("async", "bcast", "compress", "consolidate-segments", "container-entrypoint",
	      "container-entrypoint-log", "container-mount-home", "container-readonly",
	      "container-remap-root", "container-writable", "contiguous", "disable-status", "exact",
	      "exclusive", "external-launcher", "help", "hold", "immediate", "interactive",
	      "kill-on-bad-exit", "label", "multi-prog", "nice", "no-allocate", "no-container-*",
	      "no-kill", "oom-kill-step", "overcommit", "overlap", "oversubscribe", "parsable",
	      "preserve-env", "propagate", "pty", "quiet", "quit-on-interrupt", "reboot", "resv-ports",
	      "send-libs", "spread-job", "spread-segments", "stepmgr", "test-only", "unbuffered",
	      "usage", "use-min-nodes", "verbose", "version", "wait-for-children", "whole", "x11"),
	NAMES("accel-bind", "account", "acctg-freq", "bb", "bbf", "bcast-exclude", "begin", "chdir",
	      "cluster-constraint", "clusters", "comment", "constraint", "container", "container-env",
	      "container-id", "container-image", "container-mounts", "container-name",
	      "container-save", "container-type", "container-workdir", "core-spec",
	      "cores-per-socket", "cpu-bind", "cpu-freq", "cpus-per-gpu", "cpus-per-task", "deadline",
	      "delay-boot", "dependency", "distribution", "environment", "epilog", "error", "exclude",
	      "export", "extra", "extra-node-info", "gid", "gpu-bind", "gpu-freq", "gpus",
	      "gpus-per-node", "gpus-per-socket", "gpus-per-task", "gres", "gres-flags", "het-group",
	      "hint", "ignore-signals", "input", "job-name", "jobid", "licenses", "mail-type",
	      "mail-user", "mcs-label", "mem", "mem-bind", "mem-per-cpu", "mem-per-gpu", "mem-update",
	      "mincpus", "mpi", "msg-timeout", "network", "nodefile", "nodelist", "nodes", "ntasks",
	      "ntasks-per-core", "ntasks-per-gpu", "ntasks-per-node", "ntasks-per-socket", "open-mode",
	      "output", "pack-group", "partition", "power", "prefer", "priority", "profile", "prolog",
	      "qos", "relative", "reservation", "resources", "runtime", "segment", "signal",
	      "slurmd-debug", "sockets-per-node", "switches", "task-epilog", "task-prolog",
	      "tasks-per-node", "thread-spec", "threads", "threads-per-core", "time", "time-min", "tmp",
	      "tres-bind", "tres-per-task", "uid", "wait", "wckey"),
	"ABCDFGJLMNSTWbcdeimnopqrtwx",
	1,
};
/* clang-format on */

/* Options that place tasks in ways that aren't followed, and starts of those that are. */
static const char *const placing[] = {
	"het_group", "pack_group", "multi_prog", "distribution", "relative",  "exclude", "nod*",
	"nt*",	     "tasks*",	   "gpus*",	 "gre",		 "tres_per*", NULL,
};

static const struct {
	char letter;
	const char *name;
} short_options[] = {
	{ 'N', "nodes" },    { 'n', "ntasks" },	  { 'G', "gpus" },
	{ 'w', "nodelist" }, { 'F', "nodefile" }, { 'r', "relative" },
	{ 'x', "exclude" },  { 'D', "chdir" },	  { 'm', "distribution" },
};

struct srun_reading {
	struct srun *srun;
	struct request typed;
	bool unbinds;
};

static bool is_count(enum resource resource)
{
	return resource < RESOURCE_COUNT && resource_table[resource].syntax != SYNTAX_TEXT;
}

static void take_option(struct srun_reading *reading, struct span name, const char *value)
{
	enum resource resource = resource_find(name);

	if (resource == RESOURCE_NODELIST)
		request_set(&reading->typed, resource, "some", NULL);
	else if (is_count(resource) && shell_known(value))
		request_set(&reading->typed, resource, value, NULL);
	else if (span_is(name, "distribution"))
		reading->typed.unknown |=
			!value || !shell_known(value) || strstr(value, "arbitrary");
	else if (is_count(resource) || name_among(name, placing))
		reading->typed.unknown = true;
	else if (name_fits(name, "*_bind") && !name_fits(name, "cpu*") && !name_fits(name, "mem*"))
		reading->unbinds = true;
	else if (span_is(name, "export") && value && after_prefix(value, "ALL,"))
		reading->srun->exports = after_prefix(value, "ALL,");
	else if (span_is(name, "export") || span_is(name, "environment"))
		reading->srun->changes_environment |= !streq(value, "ALL");
	else if (span_is(name, "chdir"))
		reading->srun->directory = value;
	if (name_fits(name, "container*") || span_is(name, "environment"))
		reading->srun->contains = true;
}

static void take_argument(struct srun_reading *reading, const struct argument *argument)
{
	struct span name = argument->name;

	if (!after_prefix(argument->key.at, "--")) {
		for (size_t i = 0; i < COUNT_OF(short_options); i++)
			if (short_options[i].letter == *name.at && argument->value)
				take_option(reading, span_of(short_options[i].name),
					    argument->value);
		return;
	}
	reading->srun->has_unknown_option |= !name_among(name, grammar.switches) &&
					     !name_among(name, grammar.valued) &&
					     !name_fits(name, "train-*");
	take_option(reading, name, argument->value);
}

static void resize(struct step *step, const struct step *job, const struct request *typed)
{
	uint64_t tasks = request_count(typed, RESOURCE_NTASKS);
	uint64_t per_node = request_count(typed, RESOURCE_NTASKS_PER_NODE);

	if (typed->value[RESOURCE_NODES])
		step->nodes = request_max_nodes(typed) == request_count(typed, RESOURCE_NODES)
				      ? request_max_nodes(typed)
				      : 0;
	else if (typed->value[RESOURCE_NODELIST] || (tasks && per_node))
		step->nodes = 0;
	if (tasks && tasks < step->nodes)
		step->nodes = tasks;
	if (tasks == 1)
		step->nodes = 1;
	if (!tasks && !per_node && step->nodes == job->nodes &&
	    (step->nodes || !typed->value[RESOURCE_NODES]))
		return;
	place_tasks(step, tasks, per_node);
	/* srun inherits the job's task count, and releases differ on which of the two wins. */
	if (!tasks && job->tasks_asked &&
	    (step->tasks != job->tasks || step->tasks_per_node != job->tasks_per_node))
		forget_tasks(step);
}

static void narrow_gpus(struct step *step, const struct request *typed)
{
	uint64_t per_node = request_count(typed, RESOURCE_GRES);

	if (request_count(typed, RESOURCE_GPUS_PER_NODE) > per_node)
		per_node = request_count(typed, RESOURCE_GPUS_PER_NODE);
	if (request_count(typed, RESOURCE_GPUS_PER_TASK))
		step->gpus_per_task = request_count(typed, RESOURCE_GPUS_PER_TASK);
	step->own_gpus = job_size_of(typed, 0).has_gpus || typed->value[RESOURCE_GRES];
	/* In a job with whole nodes, a step may ask for more than the job did. */
	if (per_node)
		step->gpus_per_node = per_node;
	else if (step->whole_nodes && step->own_gpus)
		step->gpus_per_node = 0;
	if (typed->value[RESOURCE_NTASKS_PER_GPU] ||
	    (typed->value[RESOURCE_GPUS_PER_TASK] && !step->tasks_asked))
		forget_tasks(step);
}

struct srun srun_read(const struct command_context *context, struct words args)
{
	const struct step *job = &context->state->job;
	struct program_settings settings = settings_parse(context, &grammar, args);
	struct srun srun = { *job, settings.operands };
	struct srun_reading reading = { &srun, .typed.unknown = settings.has_open_gap };

	for (size_t i = 0; i < settings.count; i++)
		take_argument(&reading, &settings.arguments[i]);
	args = settings.operands;
	settings_free(&settings);
	/* A colon starts another component. */
	for (size_t i = 0; i < args.count; i++)
		if (streq(args.at[i], ":"))
			srun.command.count = 0;
	resize(&srun.step, job, &reading.typed);
	narrow_gpus(&srun.step, &reading.typed);
	if (reading.unbinds)
		srun.step.gpus_per_task = 0;
	if (reading.typed.unknown)
		srun.step = (struct step){ STEP_UNKNOWN };
	request_free(&reading.typed);
	return srun;
}

bool srun_knows(const char *word)
{
	static const char *const others[] = { "exclusive", "constraint", "chdir",
					      "gpu_bind",  "export",	 NULL };
	struct span name = key_name(argument_of(word).key);

	if (word[0] != '-')
		return false;
	if (word[1] != '-')
		return strpbrk(word, "NnGwFrxm") != NULL;
	return is_count(resource_find(name)) || name_among(name, placing) ||
	       name_among(name, others);
}

static bool is_one_of(const char *name, const char *a, const char *b)
{
	return streq(name, a) || streq(name, b);
}

/* 0 if it isn't proven. Inside a step, only what all releases agree on is claimed. */
static uint64_t count_of(const struct request *request, const struct step *job,
			 const struct step *step, const char *name)
{
	bool batch = step->kind == STEP_BATCH;

	if (streq(name, "SLURM_JOB_NUM_NODES") && (batch || step->nodes == job->nodes))
		return job->nodes;
	if (streq(name, "SLURM_NNODES"))
		return batch ? job->nodes : step->nodes;
	if (streq(name, "SLURM_STEP_NUM_NODES") && !batch)
		return step->nodes;
	if (is_one_of(name, "SLURM_NTASKS", "SLURM_NPROCS") && !batch)
		return step->tasks;
	if (is_one_of(name, "SLURM_NTASKS", "SLURM_NPROCS"))
		return request->value[RESOURCE_NTASKS_PER_NODE] ? job->tasks : 0;
	if (streq(name, "SLURM_GPUS_ON_NODE") && !job->whole_nodes &&
	    (batch ||
	     (step->tasks && step->tasks == job->tasks && !step->gpus_per_task && !step->own_gpus)))
		return batch ? job->gpus_per_node : step->gpus_per_node;
	return 0;
}

/* sbatch passes these on as they were typed. */
static const struct {
	const char *name;
	enum resource resource;
} echoed[] = {
	{ "SLURM_GPUS", RESOURCE_GPUS },
	{ "SLURM_GPUS_PER_NODE", RESOURCE_GPUS_PER_NODE },
	{ "SLURM_NTASKS", RESOURCE_NTASKS },
	{ "SLURM_NTASKS_PER_NODE", RESOURCE_NTASKS_PER_NODE },
};

/* As Slurm writes a count that each of the nodes has: 8(x3). */
static struct step_value repeated(uint64_t count, uint64_t nodes)
{
	struct step_value value = { UNKNOWN_VALUE };

	if (count && nodes == 1)
		snprintf(value.text, sizeof(value.text), "%" PRIu64, count);
	else if (count)
		snprintf(value.text, sizeof(value.text), "%" PRIu64 "(x%" PRIu64 ")", count, nodes);
	return value;
}

struct step_value step_variable(const struct request *request, const struct step *job,
				const struct step *step, const char *name)
{
	struct step_value value = { UNKNOWN_VALUE };
	bool as_the_job =
		step->kind == STEP_BATCH || (step->tasks && step->tasks == job->tasks &&
					     step->nodes == job->nodes && !step->own_gpus);
	uint64_t count = count_of(request, job, step, name);

	if (step->kind == STEP_BATCH &&
	    (is_one_of(name, "SLURM_PROCID", "SLURM_NODEID") || streq(name, "SLURM_LOCALID")))
		return (struct step_value){ "0" };
	if (step->kind == STEP_UNKNOWN || request->unknown || request->heterogeneous)
		return value;
	if (streq(name, "SLURM_TASKS_PER_NODE") && step->kind == STEP_BATCH && job->nodes &&
	    request->value[RESOURCE_NTASKS_PER_NODE] &&
	    job->tasks == job->nodes * job->tasks_per_node)
		return repeated(job->tasks_per_node, job->nodes);
	if (count)
		snprintf(value.text, sizeof(value.text), "%" PRIu64, count);
	for (size_t i = 0; as_the_job && !count && i < COUNT_OF(echoed); i++) {
		const char *typed = request->value[echoed[i].resource];

		if (streq(name, echoed[i].name) && typed && strlen(typed) < sizeof(value.text))
			snprintf(value.text, sizeof(value.text), "%s", typed);
	}
	return value;
}
