/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/partition.h"

#include <slurm/slurm_version.h>

#include "base/child.h"

#define ANSWER_TIMEOUT_MS 5000
/* Since 26.05, sinfo prints NO for a partition of whole nodes, and only scontrol shows it. */
#define NEEDS_SCONTROL (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0))

/* sinfo prints a row for each kind of node in each partition. */
struct row {
	uint64_t least_nodes, gpus;
	bool whole_nodes;
};

/* A job that wants no partition gets the default one. */
static bool is_wanted(struct span name, bool is_default, const char *wanted)
{
	struct span each;

	if (!wanted)
		return is_default;
	while (next_word(&wanted, &each))
		if (span_equals(each, name))
			return true;
	return false;
}

/* As in "gpu:h100:8(S:0,1),shard:16". 0 if they can't be counted. */
static uint64_t count_gpus(struct span gres)
{
	struct request node = { 0 };
	struct text plain = { 0 };
	bool in_brackets = false;
	uint64_t count;

	for (size_t i = 0; i < gres.length; i++) {
		in_brackets |= gres.at[i] == '(';
		if (!in_brackets)
			text_append(&plain, gres.at + i, 1);
		in_brackets &= gres.at[i] != ')';
	}
	request_set(&node, RESOURCE_GRES, text_string(&plain), NULL);
	count = request_count(&node, RESOURCE_GRES);
	request_free(&node);
	text_free(&plain);
	return count;
}

static bool read_row(struct span line, const char *wanted, struct row *row)
{
	struct span name, sizes, sharing, least, most;
	bool is_default;

	if (!span_next(&line, '|', &name) || !span_next(&line, '|', &sizes) ||
	    !span_next(&line, '|', &sharing))
		return false;
	is_default = name.length && name.at[name.length - 1] == '*';
	name.length -= is_default;
	if (!is_wanted(name, is_default, wanted))
		return false;
	*row = (struct row){ 1, count_gpus(line), span_is(sharing, "EXCLUSIVE") };
	span_split(sizes, '-', &least, &most);
	parse_number(least, 1, COUNT_MAX, &row->least_nodes, NULL);
	return true;
}

void partition_read(struct span rows, struct request *request)
{
	struct row row, first = { 0 };
	bool same_nodes = true, same_gpus = true;
	struct span line;

	while (span_next(&rows, '\n', &line)) {
		if (!read_row(line, request->value[RESOURCE_PARTITION], &row))
			continue;
		if (!first.least_nodes)
			first = row;
		same_nodes &= row.least_nodes == first.least_nodes;
		same_gpus &= row.gpus == first.gpus;
		request->whole_nodes |= row.whole_nodes;
	}
	request->whole_nodes |= request_is_exclusive(request);
	request->whole_gpus = same_gpus ? first.gpus : 0;
	if (first.least_nodes > 1 && same_nodes)
		request->least_nodes = first.least_nodes;
	/* A list of nodes is how a request says that their number is open. */
	if ((!first.least_nodes || !same_nodes) && !request->value[RESOURCE_NODES] &&
	    !request->value[RESOURCE_NODELIST])
		request_set(request, RESOURCE_NODELIST, "", NULL);
}

void partition_read_settings(struct span lines, struct request *request)
{
	struct span line, word, key, value;

	while (span_next(&lines, '\n', &line)) {
		struct span name = { 0 };
		bool is_default = false, whole_nodes = false;

		while (span_next(&line, ' ', &word)) {
			if (span_split(word, '=', &key, &value) && span_is(key, "PartitionName"))
				name = value;
			is_default |= span_is(word, "Default=YES");
			whole_nodes |=
				span_is(word, "Exclusive=NODE") || span_is(word, "Exclusive=TOPO");
		}
		if (whole_nodes && is_wanted(name, is_default, request->value[RESOURCE_PARTITION]))
			request->whole_nodes = true;
	}
}

static struct span answer_of(const struct child *child)
{
	return span_of(child_succeeded(child) ? text_string(&child->output) : NULL);
}

bool partition_ask(char *const *env, struct request *request)
{
	static const char sinfo[] = SLURM_BINDIR "/sinfo", scontrol[] = SLURM_BINDIR "/scontrol";
	const char *const rows[] = { sinfo, "--all", "--noheader", "--format=%P|%s|%h|%G", NULL };
	const char *const settings[] = {
		scontrol, "--all", "--oneliner", "show", "partition", NULL
	};
	struct child children[] = {
		{ rows, (const char *const *)env, ANSWER_TIMEOUT_MS },
		{ settings, (const char *const *)env, ANSWER_TIMEOUT_MS },
	};

	child_run(children, NEEDS_SCONTROL ? 2 : 1);
	partition_read(answer_of(&children[0]), request);
	if (NEEDS_SCONTROL)
		partition_read_settings(answer_of(&children[1]), request);
	for (size_t i = 0; i < COUNT_OF(children); i++)
		text_free(&children[i].output);
	return children[0].end != CHILD_TIMED_OUT && children[1].end != CHILD_TIMED_OUT;
}
