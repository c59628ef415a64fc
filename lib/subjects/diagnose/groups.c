/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/diagnose/groups.h"

#include <inttypes.h>
#include <stdlib.h>

#define RUNS_SHOWN 12
/* Without a limit to go by, a rank that has shown no sign of life for this long is stuck. */
#define QUIET_MS 7500

const char *const standing_names[] = { "ended",	  "stopped", "holds-gil", "stuck",
				       "exiting", "working", "waiting",	  "advancing" };

void rank_list_end(struct rank_list *list, struct text *out)
{
	if (!list->count || ++list->runs > RUNS_SHOWN + 1)
		return;
	if (list->runs > RUNS_SHOWN) {
		text_add(out, ",...");
		return;
	}
	text_printf(out, "%s%" PRIu64, list->runs > 1 ? "," : "", list->low);
	if (list->high > list->low)
		text_printf(out, "-%" PRIu64, list->high);
}

void rank_list_add(struct rank_list *list, uint64_t low, uint64_t high, struct text *out)
{
	if (!list->count || low > list->high + 1) {
		rank_list_end(list, out);
		list->low = low;
	}
	list->high = high;
	list->count += high - low + 1;
}

/* How many operations one rank has issued in one process group. */
struct tally {
	uint64_t group, operations, timeout_ms;
	struct member *member;
};

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return a->group != b->group ? compare_numbers(a->group, b->group)
				    : compare_numbers(a->operations, b->operations);
}

/* Fills OUT, unless it is NULL. Returns how many there are. */
static size_t list_tallies(const struct groups *groups, struct tally *out)
{
	size_t count = 0;

	for (size_t i = 0; i < groups->member_count; i++) {
		struct span rest = span_of(groups->members[i].state->groups), item;

		while (span_next(&rest, ',', &item)) {
			struct tally tally = { .member = &groups->members[i] };
			struct span name, operations, timeout;

			if (!span_split(item, ':', &name, &item) ||
			    !span_split(item, ':', &operations, &timeout) ||
			    parse_number(operations, 0, UINT64_MAX, &tally.operations, NULL) < 0 ||
			    parse_number(timeout, 0, UINT64_MAX, &tally.timeout_ms, NULL) < 0)
				continue;
			tally.group = hash_bytes(name.at, name.length);
			if (out)
				out[count] = tally;
			count++;
		}
	}
	return count;
}

/*
 * NCCL's calls return at once, and DDP's are made by native code, so a stack seldom shows a wait.
 * A rank that has issued more than a peer waits for that peer, wherever it has come to rest. gloo
 * counts sends too, which can misname a rank that is stuck anyway, but never raises an alarm.
 */
static void find_ranks_ahead(struct groups *groups)
{
	const size_t count = list_tallies(groups, NULL);
	struct tally *tallies = calloc(count + 1, sizeof(*tallies));
	const struct tally *least = tallies;

	if (!tallies)
		return;
	list_tallies(groups, tallies);
	qsort(tallies, count, sizeof(*tallies), compare_tallies);
	for (const struct tally *tally = tallies; tally < tallies + count; tally++) {
		struct member *member = tally->member;

		if (tally->group != least->group)
			least = tally;
		if (tally->operations == least->operations)
			continue;
		if (member->standing == STANDING_STUCK &&
		    (member->state->activity == ACTIVITY_OTHER ||
		     member->state->activity == ACTIVITY_SAVING))
			member->standing = STANDING_WAITS;
		if (!member->timeout_ms || tally->timeout_ms < member->timeout_ms)
			member->timeout_ms = tally->timeout_ms;
	}
	free(tallies);
}

static enum standing standing_of(const struct rank_state *rank, uint64_t quiet_ms)
{
	const bool is_at_work = rank->quiet_ms < quiet_ms;

	if (rank->condition == CONDITION_ENDED)
		return STANDING_ENDED;
	if (rank->condition == CONDITION_STOPPED)
		return STANDING_STOPPED;
	if (rank->condition == CONDITION_EXITING)
		return is_at_work ? STANDING_WORKS : STANDING_EXITING;
	if (rank->activity == ACTIVITY_RENDEZVOUS)
		return is_at_work ? STANDING_WORKS : STANDING_WAITS;
	if ((rank->idle_ms < quiet_ms || rank->idle_ms / 2 < rank->step_us / 1000) &&
	    (rank->steps || rank->collectives))
		return STANDING_ADVANCES;
	if (is_at_work || rank->activity == ACTIVITY_DEBUGGER)
		return STANDING_WORKS;
	if (rank->condition == CONDITION_SILENT)
		return STANDING_HOLDS_GIL;
	return rank->activity == ACTIVITY_COLLECTIVE ? STANDING_WAITS : STANDING_STUCK;
}

static int compare_strings(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int compare_places(const struct member *left, const struct member *right)
{
	const struct rank_state *a = left->state, *b = right->state;
	int order = compare_numbers(left->standing, right->standing);

	if (order || (order = compare_strings(a->error, b->error)) ||
	    left->standing == STANDING_ENDED)
		return order;
	if ((order = compare_numbers(a->line, b->line)) ||
	    (order = compare_strings(a->file, b->file)) || left->standing == STANDING_ADVANCES)
		return order;
	if ((order = compare_numbers(a->activity, b->activity)) ||
	    (order = compare_strings(a->call, b->call)))
		return order;
	return a->activity == ACTIVITY_RENDEZVOUS ? compare_strings(a->master, b->master) : 0;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	const int order = compare_numbers(a->state->rank, b->state->rank);

	return order ? order : strcmp(a->state->node, b->state->node);
}

static int compare_members(const void *left, const void *right)
{
	const int order = compare_places(left, right);

	return order ? order : compare_ranks(left, right);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->members->standing != b->members->standing)
		return compare_numbers(a->members->standing, b->members->standing);
	return a->count != b->count ? compare_numbers(a->count, b->count)
				    : compare_ranks(a->members, b->members);
}

static void find_absent(struct groups *groups)
{
	struct rank_list list = { 0 };
	uint64_t next = 0, world = 0;

	qsort(groups->members, groups->member_count, sizeof(*groups->members), compare_ranks);
	for (size_t i = 0; i < groups->member_count; i++) {
		const struct rank_state *rank = groups->members[i].state;

		if (rank->rank > next)
			rank_list_add(&list, next, rank->rank - 1, &groups->absent);
		next = (uint64_t)rank->rank + 1;
		/* The tasks of a step need not be one world, until they meet. */
		if (rank->world > world &&
		    (rank->has_joined || rank->activity == ACTIVITY_RENDEZVOUS))
			world = rank->world;
	}
	if (world > next)
		rank_list_add(&list, next, world - 1, &groups->absent);
	rank_list_end(&list, &groups->absent);
	groups->absent_count = world ? list.count : 0;
}

static void sum_up(const struct member *member, struct groups *groups)
{
	const struct rank_state *rank = member->state;

	groups->with[member->standing]++;
	if (rank->steps > groups->steps || (rank->steps == groups->steps && !groups->step_us)) {
		groups->steps = rank->steps;
		groups->step_us = rank->step_us;
	}
	if (rank->idle_ms < groups->idle_ms)
		groups->idle_ms = rank->idle_ms;
	if (rank->has_written &&
	    (!groups->writer || rank->write_age_ms < groups->writer->write_age_ms))
		groups->writer = rank;
}

/* A rank that has just been called stuck, under a short limit, is not said to be training. */
static uint64_t quiet_ms_of(const struct roll *roll)
{
	const uint64_t short_ms = roll->limit_ms / 4 * 3;

	if (roll->stall_ms)
		return roll->stall_ms / 2;
	return short_ms && short_ms < QUIET_MS ? short_ms : QUIET_MS;
}

void groups_make(const struct roll *roll, struct groups *out)
{
	const uint64_t quiet_ms = quiet_ms_of(roll);

	*out = (struct groups){ calloc(roll->count + 1, sizeof(struct group)),
				.members = calloc(roll->count + 1, sizeof(struct member)),
				.has_limit = roll->stall_ms != 0, .are_launchers = true,
				.idle_ms = UINT64_MAX };
	if (!out->items || !out->members)
		return;
	for (size_t i = 0; i < roll->count; i++)
		out->are_launchers &= roll->ranks[i].is_launcher;
	for (size_t i = 0; i < roll->count; i++) {
		const struct rank_state *rank = &roll->ranks[i];

		if (rank->is_launcher == out->are_launchers)
			out->members[out->member_count++] =
				(struct member){ rank, standing_of(rank, quiet_ms) };
	}
	find_ranks_ahead(out);
	if (!out->are_launchers)
		find_absent(out);
	qsort(out->members, out->member_count, sizeof(*out->members), compare_members);
	for (size_t i = 0; i < out->member_count; i++) {
		if (!i || compare_places(&out->members[i - 1], &out->members[i]))
			out->items[out->count++].members = &out->members[i];
		out->items[out->count - 1].count++;
		sum_up(&out->members[i], out);
	}
	qsort(out->items, out->count, sizeof(*out->items), compare_groups);
}

void groups_free(struct groups *groups)
{
	free(groups->items);
	free(groups->members);
	text_free(&groups->absent);
}
