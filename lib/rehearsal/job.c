/* SPDX-License-Identifier: Apache-2.0 */
#include "rehearsal/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/record.h"
#include "rehearsal/hostlist.h"
#include "slurm/job_size.h"
#include "slurm/partition.h"

#define SINFO_DEADLINE_MS 3000
#define NODES_MAX 65536
#define GPUS_MAX 1024
#define USUAL_GPUS 8

const struct field job_fields[] = {
	{ FIELD(struct job, nodes, NUMBER) },
	{ FIELD(struct job, tasks, NUMBER) },
	{ FIELD(struct job, gpus, NUMBER) },
	{ FIELD(struct job, gpus_per_task, NUMBER) },
	{ FIELD(struct job, cpus, NUMBER) },
	{ FIELD(struct job, node_list, STRING) },
	{ FIELD(struct job, first_node, STRING) },
	{ FIELD(struct job, partition, STRING) },
	{ FIELD(struct job, has_real_names, FLAG) },
	{ FIELD(struct job, has_rendezvous, FLAG) },
	{ FIELD(struct job, world, NUMBER) },
	{ FIELD(struct job, cc, NUMBER) },
	{ 0 },
};

/* The nodes of the job's partition. */
struct site {
	const char *partition;
	struct text nodes;
	uint64_t cpus, gpus; /* 0 if unknown */
};

static void guess(enum guess kind, const char *text)
{
	event_print(&(struct event){ EVENT_GUESS, text, .guess = kind });
}

/* A row is what partition_read() takes, after the nodes and their CPUs. */
static void read_site(struct span rows, const struct request *request, struct site *site,
		      struct arena *arena)
{
	const bool wants_gpus = job_size_of(request, 0).has_gpus;
	struct span row, nodes, cpus, name;

	while (span_next(&rows, '\n', &row)) {
		struct request kind = { 0 };
		bool fits;

		if (!span_next(&row, '|', &nodes) || !span_next(&row, '|', &cpus))
			continue;
		request_set(&kind, RESOURCE_PARTITION, request->value[RESOURCE_PARTITION], NULL);
		partition_read(row, &kind);
		/* A request gets a list of nodes where no row is of its partition. */
		fits = !kind.value[RESOURCE_NODELIST] && (kind.whole_gpus || !wants_gpus);
		if (fits && !site->partition && span_next(&row, '|', &name)) {
			name.length -= name.length && name.at[name.length - 1] == '*';
			site->partition = arena_copy(arena, name);
			site->gpus = kind.whole_gpus;
			parse_number(cpus, 1, COUNT_MAX, &site->cpus, NULL);
		}
		if (fits) {
			site->gpus = site->gpus == kind.whole_gpus ? site->gpus : 0;
			text_printf(&site->nodes, "%.*s,", SPAN_ARGS(nodes));
		}
		request_free(&kind);
	}
}

static void ask_site(const struct request *request, struct site *site, struct arena *arena)
{
	static const char sinfo[] = SLURM_BINDIR "/sinfo";
	const char *const argv[] = { sinfo, "--all", "--noheader", "--format=%N|%c|%P|%s|%h|%G",
				     NULL };
	struct child child = { argv, (const char *const *)environ, SINFO_DEADLINE_MS };

	child_run(&child, 1);
	if (child_succeeded(&child))
		read_site(span_of(text_string(&child.output)), request, site, arena);
	text_free(&child.output);
}

static void size_nodes(const struct request *request, uint64_t site_gpus, struct job *job)
{
	const struct job_size size = job_size_of(request, site_gpus);
	const uint64_t total =
		size.min_gpus ? size.min_gpus : request_count(request, RESOURCE_GPUS);
	bool is_known = size.min_nodes && size.min_nodes == size.max_nodes;
	const uint64_t fullest = site_gpus ? site_gpus : USUAL_GPUS;

	job->nodes = size.min_nodes ? size.min_nodes : job->nodes ? job->nodes : 1;
	if (!is_known && !size.per_node && job->nodes < largest_share(total, fullest))
		job->nodes = largest_share(total, fullest);
	job->gpus = size.per_node ? size.per_node : largest_share(total, job->nodes);
	job->gpus_per_task = size.per_task;
	if (size.has_gpus && !job->gpus)
		job->gpus = 1;
	if (size.may_get_more && size.whole_gpus)
		job->gpus = size.whole_gpus;
	is_known &= size.no_gpus || (size.per_node && (!size.may_get_more || size.whole_gpus));
	if (!is_known)
		guess(GUESS_MACHINE, "the request leaves the count of nodes or GPUs open");
	if (job->nodes > NODES_MAX || job->gpus > GPUS_MAX)
		event_exit(EVENT_STOPPED, "no cluster has the nodes that the job asks for");
}

static void size_tasks(const struct request *request, const struct site *site, struct job *job)
{
	uint64_t per_node = request_count(request, RESOURCE_NTASKS_PER_NODE), cpus = 1;

	if (!per_node)
		per_node = request_count(request, RESOURCE_NTASKS_PER_GPU) * job->gpus;
	if (!per_node && job->gpus_per_task)
		per_node = job->gpus / job->gpus_per_task;
	job->tasks = request_count(request, RESOURCE_NTASKS);
	if (!job->tasks)
		job->tasks = job->nodes * (per_node ? per_node : 1);
	parse_number(span_of(request->value[RESOURCE_CPUS_PER_TASK]), 1, COUNT_MAX, &cpus, NULL);
	job->cpus = times(cpus, largest_share(job->tasks, job->nodes));
	if (request_is_exclusive(request) && site->cpus)
		job->cpus = site->cpus;
}

static void name_nodes(const char *wanted, struct job *job, struct arena *arena)
{
	struct text names = { 0 }, list = { 0 };
	struct span first, rest;

	job->has_real_names = hostlist_expand(span_of(wanted), job->nodes, &names) == job->nodes;
	if (!job->has_real_names) {
		text_free(&names);
		hostlist_expand(span_of("n[1-65536]"), job->nodes, &names);
	}
	hostlist_compress(span_of(text_string(&names)), &list);
	span_split(span_of(text_string(&names)), '\n', &first, &rest);
	job->node_list = arena_copy(arena, span_of(text_string(&list)));
	job->first_node = arena_copy(arena, first);
	text_free(&names);
	text_free(&list);
}

struct job job_allocate(const struct request *request, const struct sandbox_call *call,
			struct arena *arena)
{
	const char *picked = nonempty(request->value[RESOURCE_NODELIST]);
	struct job job = { .has_rendezvous = call->has_rendezvous, .world = call->world, call->cc };
	struct site site = { 0 };
	struct text names = { 0 };

	if (call->asks_slurm)
		ask_site(request, &site, arena);
	/* With a slash, it is the name of a file that lists them. */
	picked = picked && strchr(picked, '/') ? NULL : picked;
	job.nodes = hostlist_expand(span_of(picked), NODES_MAX, &names);
	size_nodes(request, site.gpus ? site.gpus : call->site_per_node, &job);
	size_tasks(request, &site, &job);
	name_nodes(picked ? picked : text_string(&site.nodes), &job, arena);
	job.partition = site.partition ? site.partition : request->value[RESOURCE_PARTITION];
	if (request->value[RESOURCE_DEPENDENCY])
		guess(GUESS_FILES, "the job waits for another, which may make files");
	if (request->value[RESOURCE_EXPORT_FILE])
		guess(GUESS_SHELL, "--export-file was not read");
	text_free(&names);
	text_free(&site.nodes);
	return job;
}

struct job job_load(struct arena *arena)
{
	struct job job = { 1, 1, .node_list = "", .first_node = "" };
	struct text content = { 0 };
	struct span rest, kind, body;

	file_read(KIT_JOB, (size_t)8 << 20, &content, NULL);
	rest = span_of(text_string(&content));
	if (record_next(&rest, &kind, &body))
		record_read_named(body, job_fields, &job, arena);
	text_free(&content);
	return job;
}
