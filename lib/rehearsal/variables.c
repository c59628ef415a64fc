/* SPDX-License-Identifier: Apache-2.0 */
/* The variables that Slurm gives a batch script. A test compares them with a real job's. */
#include "rehearsal/job.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "subjects/rendezvous/rendezvous.h"

void set_variable(const char *name, const char *format, ...)
{
	struct text value = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&value, format, args);
	va_end(args);
	setenv(name, text_string(&value), 1);
	text_free(&value);
}

static void set_if_given(const char *name, const char *value)
{
	if (value)
		setenv(name, value, 1);
}

void job_export_gpus(const char *list_name, uint64_t count)
{
	const char *const names[] = { list_name, "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
				      "ROCR_VISIBLE_DEVICES" };
	struct text list = { 0 };

	for (uint64_t id = 0; id < count; id++)
		text_printf(&list, "%s%" PRIu64, id ? "," : "", id);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		unsetenv(names[i]);
		set_if_given(names[i], list.data);
	}
	text_free(&list);
}

static void add_run(struct text *out, uint64_t each, uint64_t nodes)
{
	if (!nodes)
		return;
	text_separate(out, ",");
	text_printf(out, "%" PRIu64, each);
	if (nodes > 1)
		text_printf(out, "(x%" PRIu64 ")", nodes);
}

void job_export_spread(const char *name, uint64_t tasks, uint64_t nodes)
{
	struct text spread = { 0 };

	add_run(&spread, tasks / nodes + 1, tasks % nodes);
	add_run(&spread, tasks / nodes, nodes - tasks % nodes);
	setenv(name, text_string(&spread), 1);
	text_free(&spread);
}

void job_export_rendezvous(const struct job *job, uint64_t tasks)
{
	struct facts facts = { STAGE_TASK, .env = environ,
			       .task = { job->first_node, .count = tasks } };
	struct verdict verdict = { .world = job->world ? job->world : job->nodes * job->gpus };

	options_set(&facts.options, OPTION_RENDEZVOUS, "");
	rendezvous_subject.check(&(struct context){ &facts }, &verdict);
	for (size_t i = 0; i < verdict.env.count; i++) {
		unsetenv(verdict.env.items[i].name);
		set_if_given(verdict.env.items[i].name, verdict.env.items[i].value);
	}
	verdict_free(&verdict);
	options_free(&facts.options);
}

static bool is_listed(const char *option, struct span name)
{
	struct span rest = span_of(option), item;

	while (span_next(&rest, ',', &item))
		if (span_equals(item, name) || span_is_nocase(item, "ALL"))
			return true;
	return false;
}

bool job_export_only(const char *option, bool is_step)
{
	struct span rest = span_of(option), item, name, value;
	struct arena arena = { 0 };
	char **kept = environ;
	const char *present;

	if (!nonempty(option))
		return true;
	for (char **variable = environ; *variable; variable++) {
		span_split(span_of(*variable), '=', &name, &value);
		if (is_listed(option, name) || after_prefix(*variable, "SLURM") ||
		    after_prefix(*variable, "TRAINRIG_"))
			*kept++ = *variable;
	}
	*kept = NULL;
	while (span_next(&rest, ',', &item)) {
		if (!span_split(item, '=', &name, &value))
			continue;
		present = getenv(arena_copy(&arena, name));
		if (is_step && present && !span_is(value, present))
			kit_guess(GUESS_SHELL,
				  "srun's --export may not replace a variable that is set");
		setenv(arena_copy(&arena, name), arena_copy(&arena, value), 1);
	}
	arena_release(&arena, (struct arena){ 0 });
	return is_listed(option, span_of("ALL"));
}

/* The job is the array's first task. A limit after '%' says nothing of the indices. */
static void export_array(const char *option)
{
	struct span rest, item, range, first, last, stride;
	uint64_t least = UINT64_MAX, most = 0, count = 0, step = 1, from, to;

	span_split(span_of(option), '%', &rest, &item);
	while (span_next(&rest, ',', &item)) {
		step = 1;
		if (span_split(item, ':', &range, &stride))
			parse_number(stride, 1, COUNT_MAX, &step, NULL);
		if (!span_split(range, '-', &first, &last))
			last = first;
		if (parse_number(first, 0, COUNT_MAX, &from, NULL) < 0 ||
		    parse_number(last, from, COUNT_MAX, &to, NULL) < 0)
			return;
		to -= (to - from) % step;
		count += (to - from) / step + 1;
		least = from < least ? from : least;
		most = to > most ? to : most;
	}
	setenv("SLURM_ARRAY_JOB_ID", JOB_ID, 1);
	set_variable("SLURM_ARRAY_TASK_ID", "%" PRIu64, least);
	set_variable("SLURM_ARRAY_TASK_MIN", "%" PRIu64, least);
	set_variable("SLURM_ARRAY_TASK_MAX", "%" PRIu64, most);
	set_variable("SLURM_ARRAY_TASK_COUNT", "%" PRIu64, count);
	set_variable("SLURM_ARRAY_TASK_STEP", "%" PRIu64, step);
}

/* Slurm gives it in MiB, which is also what a number with no unit means. */
static void export_memory(const char *option)
{
	uint64_t amount;

	if (parse_number(span_of(option), 1, COUNT_MAX, &amount, NULL) == 0)
		set_variable("SLURM_MEM_PER_NODE", "%" PRIu64, amount);
	else if (parse_binary_bytes(span_of(option), &amount, NULL) == 0)
		set_variable("SLURM_MEM_PER_NODE", "%" PRIu64, amount >> 20);
}

static void export_request(const struct job *job, const struct request *request)
{
	static const struct {
		enum resource resource;
		const char *name;
	} repeated[] = {
		{ RESOURCE_NTASKS_PER_NODE, "SLURM_NTASKS_PER_NODE" },
		{ RESOURCE_NTASKS_PER_GPU, "SLURM_NTASKS_PER_GPU" },
		{ RESOURCE_CPUS_PER_TASK, "SLURM_CPUS_PER_TASK" },
		{ RESOURCE_GPUS, "SLURM_GPUS" },
		{ RESOURCE_GPUS_PER_NODE, "SLURM_GPUS_PER_NODE" },
		{ RESOURCE_GPUS_PER_TASK, "SLURM_GPUS_PER_TASK" },
		{ RESOURCE_ACCOUNT, "SLURM_JOB_ACCOUNT" },
		{ RESOURCE_QOS, "SLURM_JOB_QOS" },
		{ RESOURCE_JOB_NAME, "SLURM_JOB_NAME" },
		{ RESOURCE_DEPENDENCY, "SLURM_JOB_DEPENDENCY" },
		{ RESOURCE_EXPORT, "SLURM_EXPORT_ENV" },
	};

	for (size_t i = 0; i < COUNT_OF(repeated); i++)
		set_if_given(repeated[i].name, request->value[repeated[i].resource]);
	if (request->value[RESOURCE_NTASKS] || request->value[RESOURCE_NTASKS_PER_NODE] ||
	    request->value[RESOURCE_NTASKS_PER_GPU] || job->tasks > job->nodes) {
		set_variable("SLURM_NTASKS", "%" PRIu64, job->tasks);
		set_variable("SLURM_NPROCS", "%" PRIu64, job->tasks);
	}
	if (request->value[RESOURCE_MEM])
		export_memory(request->value[RESOURCE_MEM]);
	if (request->value[RESOURCE_ARRAY])
		export_array(request->value[RESOURCE_ARRAY]);
}

void job_export_batch(const struct job *job, const struct request *request)
{
	static const char *const zeroes[] = { "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID",
					      "SLURM_GTIDS", "SLURM_PRIO_PROCESS" };
	const struct passwd *user = getpwuid(getuid());

	for (size_t i = 0; i < COUNT_OF(zeroes); i++)
		setenv(zeroes[i], "0", 1);
	setenv("ENVIRONMENT", "BATCH", 1);
	setenv("TMPDIR", "/tmp", 0);
	setenv("SLURM_JOB_ID", JOB_ID, 1);
	setenv("SLURM_JOBID", JOB_ID, 1);
	setenv("HOSTNAME", job->first_node, 1);
	setenv("SLURMD_NODENAME", job->first_node, 1);
	setenv("SLURM_JOB_NODELIST", job->node_list, 1);
	setenv("SLURM_NODELIST", job->node_list, 1);
	set_if_given("SLURM_JOB_PARTITION", job->partition);
	set_if_given("SLURM_JOB_USER", user ? user->pw_name : NULL);
	set_variable("SLURM_JOB_UID", "%u", getuid());
	set_variable("SLURM_JOB_GID", "%u", getgid());
	set_variable("SLURM_TASK_PID", "%d", getpid());
	set_variable("SLURM_JOB_NUM_NODES", "%" PRIu64, job->nodes);
	set_variable("SLURM_NNODES", "%" PRIu64, job->nodes);
	set_variable("SLURM_CPUS_ON_NODE", "%" PRIu64, job->cpus);
	job_export_spread("SLURM_JOB_CPUS_PER_NODE", times(job->cpus, job->nodes), job->nodes);
	job_export_spread("SLURM_TASKS_PER_NODE", job->tasks, job->nodes);
	job_export_gpus("SLURM_JOB_GPUS", job->gpus);
	if (job->gpus)
		set_variable("SLURM_GPUS_ON_NODE", "%" PRIu64, job->gpus);
	export_request(job, request);
	if (job->has_rendezvous)
		job_export_rendezvous(job, 1);
}
