/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/request.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/keyval.h"

const struct resource_row resource_table[RESOURCE_COUNT] = {
	[RESOURCE_NODES] = { "nodes", 'N', "N[-MAX]", SYNTAX_NODES },
	[RESOURCE_GRES] = { "gres", 0, "gpu[:TYPE]:N", SYNTAX_GRES, "SBATCH_GRES" },
	[RESOURCE_GPUS] = { "gpus", 'G', "[TYPE:]N", SYNTAX_GPUS, "SBATCH_GPUS" },
	[RESOURCE_GPUS_PER_NODE] = { "gpus-per-node", 0, "[TYPE:]N", SYNTAX_GPUS,
				     "SBATCH_GPUS_PER_NODE" },
	[RESOURCE_GPUS_PER_SOCKET] = { "gpus-per-socket", 0, "[TYPE:]N", SYNTAX_GPUS,
				       "SBATCH_GPUS_PER_SOCKET" },
	[RESOURCE_GPUS_PER_TASK] = { "gpus-per-task", 0, "[TYPE:]N", SYNTAX_GPUS,
				     "SBATCH_GPUS_PER_TASK" },
	[RESOURCE_TRES_PER_TASK] = { "tres-per-task", 0, "gres/gpu[:TYPE]=N", SYNTAX_GRES,
				     "SBATCH_TRES_PER_TASK" },
	[RESOURCE_NTASKS] = { "ntasks", 'n', "N", SYNTAX_TASKS },
	[RESOURCE_NTASKS_PER_NODE] = { "ntasks-per-node", 0, "N", SYNTAX_TASKS },
	[RESOURCE_NTASKS_PER_GPU] = { "ntasks-per-gpu", 0, "N", SYNTAX_TASKS },
	[RESOURCE_EXCLUSIVE] = { "exclusive", .variable = "SBATCH_EXCLUSIVE" },
	[RESOURCE_MEM] = { "mem", 0, "SIZE", .variable = "SBATCH_MEM_PER_NODE" },
	[RESOURCE_NODELIST] = { "nodelist", 'w', "HOSTS" },
	[RESOURCE_NODEFILE] = { "nodefile", 'F', "FILE", .variable = "SLURM_HOSTFILE" },
	[RESOURCE_CONSTRAINT] = { "constraint", 'C', "FEATURES", .variable = "SBATCH_CONSTRAINT" },
	[RESOURCE_CHDIR] = { "chdir", 'D', "DIR" },
	[RESOURCE_PARTITION] = { "partition", 'p', "NAME[,NAME]", .variable = "SBATCH_PARTITION" },
	[RESOURCE_ACCOUNT] = { "account", 'A', "NAME", .variable = "SBATCH_ACCOUNT" },
	[RESOURCE_QOS] = { "qos", 'q', "NAME", .variable = "SBATCH_QOS" },
	[RESOURCE_SPREAD_JOB] = { "spread-job", .variable = "SBATCH_SPREAD_JOB" },
	[RESOURCE_OVERCOMMIT] = { "overcommit", 'O', .variable = "SBATCH_OVERCOMMIT" },
	[RESOURCE_DISTRIBUTION] = { "distribution", 'm', "HOW", .variable = "SBATCH_DISTRIBUTION" },
	[RESOURCE_WRAP] = { "wrap", 0, "COMMAND" },
	[RESOURCE_JOB_NAME] = { "job-name", 'J', "NAME", .variable = "SBATCH_JOB_NAME" },
	[RESOURCE_EXPORT] = { "export", 0, "VARIABLES", .variable = "SBATCH_EXPORT" },
	[RESOURCE_EXPORT_FILE] = { "export-file", 0, "FILE" },
	[RESOURCE_GPU_BIND] = { "gpu-bind", 0, "HOW", .variable = "SBATCH_GPU_BIND" },
	[RESOURCE_TRES_BIND] = { "tres-bind", 0, "HOW", .variable = "SBATCH_TRES_BIND" },
	[RESOURCE_DEPENDENCY] = { "dependency", 'd', "JOBS" },
	[RESOURCE_OUTPUT] = { "output", 'o', "FILE", .variable = "SBATCH_OUTPUT" },
	[RESOURCE_ERROR] = { "error", 'e', "FILE", .variable = "SBATCH_ERROR" },
	[RESOURCE_CPUS_PER_TASK] = { "cpus-per-task", 'c', "N" },
	[RESOURCE_ARRAY] = { "array", 'a', "INDEXES", .variable = "SBATCH_ARRAY_INX" },
	[RESOURCE_SIGNAL] = { "signal", 0, "[B:]SIGNAL[@TIME]", .variable = "SBATCH_SIGNAL" },
	[RESOURCE_TIME] = { "time", 't', "TIME", .variable = "SBATCH_TIMELIMIT" },
	[RESOURCE_CONTAINER] = { "container", 0, "BUNDLE", .variable = "SBATCH_CONTAINER" },
};

/* What a value says, and where in it the number stands. */
struct amount {
	uint64_t count, max;
	struct span number; /* empty, at the item's end, where the count is implied */
};

/* Slurm's counts take a binary suffix: 1k is 1024. */
static int read_count(struct span text, uint64_t *out)
{
	unsigned shift = 0;

	if (text.length && strchr("kK", text.at[text.length - 1]))
		shift = 10;
	else if (text.length && strchr("mM", text.at[text.length - 1]))
		shift = 20;
	if (shift)
		text.length--;
	if (parse_number(text, 0, COUNT_MAX >> shift, out, NULL) < 0)
		return -1;
	*out <<= shift;
	return 0;
}

/* N, MIN-MAX, or a list of sizes such as 1,2,4 or 1-8:2, of which Slurm shows only the ends. */
static int read_nodes(struct span rest, struct amount *out)
{
	struct span item, range, step, first, last;
	uint64_t low, high, stride;

	out->count = UINT64_MAX;
	while (span_next(&rest, ',', &item)) {
		if (span_split(item, ':', &range, &step) && read_count(step, &stride) < 0)
			return -1;
		if (!span_split(range, '-', &first, &last))
			last = first;
		if (read_count(first, &low) < 0 || read_count(last, &high) < 0 || high < low)
			return -1;
		out->count = low < out->count ? low : out->count;
		out->max = high > out->max ? high : out->max;
	}
	return 0;
}

/* Takes "gpu" off the front of a generic resource. False if it is another resource. */
static bool skip_gpu_name(struct span *item)
{
	if (!span_skip(item, "gres:"))
		span_skip(item, "gres/");
	return span_skip(item, "gpu") &&
	       (!item->length || span_skip(item, ":") || span_skip(item, "="));
}

/* [TYPE:]N, TYPE=N or a TYPE alone, which means one. A type may hold digits: a100, 1g.5gb. */
static int read_typed_count(struct span item, bool count_needed, struct span *type,
			    struct amount *out)
{
	size_t start = item.length;
	uint64_t count = 1;

	while (start && !strchr(":=", item.at[start - 1]))
		start--;
	out->number = (struct span){ item.at + start, item.length - start };
	*type = (struct span){ item.at, start ? start - 1 : 0 };
	if (read_count(out->number, &count) < 0) {
		if (start || count_needed ||
		    strspn(item.at, "0123456789.-+") >= (item.length ? item.length : 1))
			return -1;
		*type = item;
		out->number = (struct span){ item.at + item.length, 0 };
	}
	out->count += count;
	return out->count > COUNT_MAX ? -1 : 0;
}

/* Different types add up. Releases differ on a type given twice, so that is not guessed at. */
static int read_gpus(struct span rest, bool generic, struct amount *out)
{
	struct span item, type, previous = { 0 };

	while (span_next(&rest, ',', &item)) {
		if (generic && !skip_gpu_name(&item))
			continue;
		if (read_typed_count(item, !item.length && !generic, &type, out) < 0)
			return -1;
		if (previous.at &&
		    (!type.length || !previous.length || span_equals(type, previous)))
			return -1;
		previous = type;
	}
	return 0;
}

static int read_value(enum resource resource, const char *value, struct amount *out)
{
	const enum resource_syntax syntax = resource_table[resource].syntax;

	*out = (struct amount){ .number = span_of(value) };
	if (!value || syntax == SYNTAX_TEXT)
		return 0;
	if (syntax == SYNTAX_NODES)
		return read_nodes(span_of(value), out);
	if (syntax == SYNTAX_TASKS)
		return read_count(span_of(value), &out->count) == 0 && out->count ? 0 : -1;
	return read_gpus(span_of(value), syntax == SYNTAX_GRES, out);
}

int request_set(struct request *request, enum resource resource, const char *value,
		struct error *error)
{
	struct amount amount;
	bool valid = read_value(resource, value, &amount) == 0;
	char *copy = valid && value ? strdup(value) : NULL;

	free(request->value[resource]);
	request->value[resource] = copy;
	if (!value || copy)
		return 0;
	request->unknown = true;
	return valid ? error_set(error, "out of memory")
		     : error_set(error, "expected %s", resource_table[resource].argument);
}

enum resource resource_find(struct span name)
{
	enum resource resource = 0;

	if (span_is(name, "tasks-per-node"))
		return RESOURCE_NTASKS_PER_NODE;
	while (resource < RESOURCE_COUNT && !span_is(name, resource_table[resource].name))
		resource++;
	return resource;
}

void request_copy(struct request *to, const struct request *from)
{
	*to = *from;
	memset(to->value, 0, sizeof(to->value));
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		request_set(to, resource, from->value[resource], NULL);
}

void request_free(struct request *request)
{
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		free(request->value[resource]);
	*request = (struct request){ 0 };
}

/* Only what decides a job's size travels with it. */
static bool travels(enum resource resource)
{
	return resource == RESOURCE_EXCLUSIVE || resource_table[resource].syntax != SYNTAX_TEXT;
}

void request_encode(const struct request *request, struct text *out)
{
	text_printf(out, "allocated=%" PRIu64 "x%" PRIu64, request->allocated_nodes,
		    request->allocated_per_node);
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (request->value[resource] && travels(resource))
			text_printf(out, ";%s=%s", resource_table[resource].name,
				    request->value[resource]);
	if (request_picks_nodes(request))
		text_add(out, ";picked");
	if (request->node_limit)
		text_printf(out, ";limit=%" PRIu64, request->node_limit);
	if (request->least_nodes)
		text_printf(out, ";least=%" PRIu64, request->least_nodes);
	if (request->whole_nodes)
		text_printf(out, ";whole=%" PRIu64, request->whole_gpus);
	if (request->started)
		text_printf(out, ";started=%" PRIu64, request->job_id);
	if (request->heterogeneous)
		text_add(out, ";heterogeneous");
	if (request->unknown)
		text_add(out, ";unknown");
}

static int decode_item(struct span name, struct span value, struct request *request)
{
	const enum resource resource = resource_find(name);
	struct span nodes, per_node;
	char *copy;
	int result;

	if (span_is(name, "heterogeneous")) {
		request->heterogeneous = true;
		return 0;
	}
	if (span_is(name, "picked"))
		return request_set(request, RESOURCE_NODELIST, "", NULL);
	request->whole_nodes |= span_is(name, "whole");
	request->started |= span_is(name, "started");
	if (span_is(name, "whole"))
		return read_count(value, &request->whole_gpus);
	if (span_is(name, "started"))
		return read_count(value, &request->job_id);
	if (span_is(name, "least"))
		return read_count(value, &request->least_nodes);
	if (span_is(name, "limit"))
		return read_count(value, &request->node_limit);
	if (span_is(name, "allocated") && span_split(value, 'x', &nodes, &per_node))
		return read_count(nodes, &request->allocated_nodes) ||
		       read_count(per_node, &request->allocated_per_node);
	if (!value.at || resource == RESOURCE_COUNT || !travels(resource) ||
	    !(copy = strndup(value.at, value.length)))
		return -1;
	result = request_set(request, resource, copy, NULL);
	free(copy);
	return result;
}

void request_decode(const char *encoded, struct request *request)
{
	struct span rest = span_of(encoded), name, value;

	while (keyval_next(&rest, ';', &name, &value))
		if (decode_item(name, value, request) != 0)
			request->unknown = true;
}

uint64_t request_count(const struct request *request, enum resource resource)
{
	struct amount amount;

	return read_value(resource, request->value[resource], &amount) == 0 ? amount.count : 0;
}

bool request_picks_nodes(const struct request *request)
{
	const char *constraint = request->value[RESOURCE_CONSTRAINT];

	return request->value[RESOURCE_NODELIST] || request->value[RESOURCE_NODEFILE] ||
	       (constraint && strchr(constraint, '*'));
}

bool request_is_exclusive(const struct request *request)
{
	static const char *const sharing[] = { "user", "mcs", "oversubscribe", NULL };
	const char *value = request->value[RESOURCE_EXCLUSIVE];

	return value && parse_choice(span_of(value), sharing, NULL) < 0;
}

uint64_t request_max_nodes(const struct request *request)
{
	struct amount amount;

	return read_value(RESOURCE_NODES, request->value[RESOURCE_NODES], &amount) == 0 ? amount.max
											: 0;
}

void request_respell(const struct request *request, enum resource resource, uint64_t count,
		     struct text *out)
{
	const char *value = request->value[resource] ? request->value[resource] : "";
	struct amount amount = { .number = span_of(value) };
	const char *from = value;

	if (value[0])
		read_value(resource, value, &amount);
	/* Slurm's clients put this in front of what the user typed. */
	if (resource == RESOURCE_GRES &&
	    (after_prefix(value, "gres:") || after_prefix(value, "gres/")))
		from += strlen("gres:");
	text_printf(out, "%.*s%s%" PRIu64 "%s", (int)(amount.number.at - from), from,
		    value[0] && !amount.number.length ? ":" : "", count,
		    amount.number.at + amount.number.length);
}
