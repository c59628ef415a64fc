/* SPDX-License-Identifier: Apache-2.0 */
#include "model/progress.h"

#include <stdlib.h>

#include "base/record.h"

static const char *const activity_names[] = { "other",	"collective", "rendezvous",
					      "loader", "compiling",  "saving",
					      "helper", "debugger",   NULL };
static const char *const condition_names[] = { "answers", "silent", "stopped",
					       "exiting", "ended",  NULL };

const struct field rank_fields[] = {
	{ FIELD(struct rank_state, rank, NUMBER), .max = COUNT_MAX },
	{ FIELD(struct rank_state, world, NUMBER), .max = COUNT_MAX },
	{ FIELD(struct rank_state, is_launcher, FLAG) },
	{ FIELD(struct rank_state, is_child, FLAG) },
	{ FIELD(struct rank_state, has_joined, FLAG) },
	{ FIELD(struct rank_state, steps, NUMBER) },
	{ FIELD(struct rank_state, collectives, NUMBER) },
	{ FIELD(struct rank_state, groups, STRING) },
	{ FIELD(struct rank_state, timeout_ms, NUMBER) },
	{ FIELD(struct rank_state, activity, CHOICE), .choices = activity_names },
	{ FIELD(struct rank_state, call, STRING) },
	{ FIELD(struct rank_state, moves, FLAG) },
	{ FIELD(struct rank_state, master, STRING) },
	{ FIELD(struct rank_state, python, STRING) },
	{ FIELD(struct rank_state, error, STRING) },
	{ FIELD(struct rank_state, traces, STRING) },
	{ FIELD(struct rank_state, file, STRING) },
	{ FIELD(struct rank_state, function, STRING) },
	{ FIELD(struct rank_state, line, NUMBER) },
	{ FIELD(struct rank_state, node, STRING) },
	{ FIELD(struct rank_state, pid, NUMBER) },
	{ FIELD(struct rank_state, condition, CHOICE), .choices = condition_names },
	{ FIELD(struct rank_state, spins, FLAG) },
	{ FIELD(struct rank_state, idle_ms, NUMBER) },
	{ FIELD(struct rank_state, quiet_ms, NUMBER) },
	{ FIELD(struct rank_state, step_us, NUMBER) },
	{ FIELD(struct rank_state, has_written, FLAG) },
	{ FIELD(struct rank_state, write_age_ms, NUMBER) },
	{ FIELD(struct rank_state, write_steps, NUMBER) },
	{ 0 },
};

const struct field node_fields[] = {
	{ FIELD(struct node_state, nodes, NUMBER) },
	{ FIELD(struct node_state, denies_profile, FLAG) },
	{ FIELD(struct node_state, limit_ms, NUMBER) },
	{ 0 },
};

static void add_rank(struct roll *roll, const struct rank_state *rank)
{
	if (roll->count == roll->room) {
		const size_t room = roll->room * 2 + 64;
		struct rank_state *larger = realloc(roll->ranks, room * sizeof(*larger));

		if (!larger)
			return;
		roll->ranks = larger;
		roll->room = room;
	}
	roll->ranks[roll->count++] = *rank;
}

void roll_add(struct roll *roll, const char *records)
{
	struct span rest = span_of(records), kind, body;

	while (record_next(&rest, &kind, &body)) {
		struct rank_state rank = { 0 };
		struct node_state node = { 0 };

		if (span_is(kind, RANK_RECORD) &&
		    record_read_named(body, rank_fields, &rank, &roll->arena) == 0 && rank.node) {
			add_rank(roll, &rank);
		} else if (span_is(kind, NODE_RECORD) &&
			   record_read_named(body, node_fields, &node, &roll->arena) == 0) {
			roll->answers++;
			roll->nodes = node.nodes;
			roll->limit_ms = node.limit_ms;
			roll->denies_profile |= node.denies_profile;
		}
	}
}

void roll_free(struct roll *roll)
{
	free(roll->ranks);
	arena_release(&roll->arena, (struct arena){ 0 });
	*roll = (struct roll){ 0 };
}

bool rank_trains(const struct rank_state *rank)
{
	return rank->steps || rank->has_joined || rank->activity == ACTIVITY_RENDEZVOUS;
}

/* For NCCL's ten minutes, that leaves three. */
bool rank_nears_timeout(const struct rank_state *rank, uint64_t timeout_ms)
{
	return timeout_ms && rank->idle_ms >= timeout_ms / 10 * 7 && rank->idle_ms < timeout_ms;
}
