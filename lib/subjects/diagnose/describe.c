/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/diagnose/describe.h"

#include <inttypes.h>
#include <stdio.h>

#define GROUPS_SHOWN 8

struct quoted describe_duration(uint64_t ms)
{
	const uint64_t seconds = ms / 1000, minutes = seconds / 60;
	struct quoted out;

	if (seconds < 120)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " s", seconds);
	else if (minutes < 120)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " min", minutes);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " h %" PRIu64 " min", minutes / 60,
			 minutes % 60);
	return out;
}

/* Steps are numbered from 0, as in a trace. */
static void describe_steps_done(uint64_t steps, struct text *out)
{
	if (steps)
		text_printf(out, "after step %" PRIu64, steps - 1);
	else
		text_add(out, "before the first step");
}

void describe_step(const struct groups *groups, struct text *out)
{
	describe_steps_done(groups->steps, out);
}

void describe_write(const struct groups *groups, struct text *out)
{
	if (!groups->writer) {
		text_add(out, "no large write was seen");
		return;
	}
	text_printf(out, "the last large write was %s ago, ",
		    describe_duration(groups->writer->write_age_ms).text);
	describe_steps_done(groups->writer->write_steps, out);
}

static void name_ranks(const struct groups *groups, const struct group *group, struct text *out)
{
	const char *node = group->members->state->node;
	struct rank_list list = { 0 };
	bool share_node = true;

	if (groups->are_launchers && group->count > 1)
		text_printf(out, "%zu launchers", group->count);
	else
		text_printf(out, groups->are_launchers ? "the launcher" : "rank%s ",
			    plural(group->count));
	for (size_t i = 0; i < group->count; i++) {
		const struct rank_state *rank = group->members[i].state;

		share_node &= streq(rank->node, node);
		if (!groups->are_launchers)
			rank_list_add(&list, rank->rank, rank->rank, out);
	}
	rank_list_end(&list, out);
	if (share_node)
		text_printf(out, " on %.100s", node);
}

static void describe_place(const struct rank_state *rank, struct text *out)
{
	const char *slash = rank->file ? strrchr(rank->file, '/') : NULL;

	if (rank->file)
		text_printf(out, "at %.200s:%u", slash ? slash + 1 : rank->file, rank->line);
	else
		text_add(out, "at an unknown line");
}

static void describe_wait(const struct groups *groups, const struct rank_state *rank,
			  struct text *out)
{
	const size_t others = groups->member_count - groups->with[STANDING_WAITS];

	if (rank->activity == ACTIVITY_RENDEZVOUS) {
		text_add(out, " in the rendezvous");
		if (!groups->are_launchers && rank->master && rank->master[0] != ':')
			text_printf(out, " with %.200s", rank->master);
	} else {
		if (others)
			text_add(out, others == 1 ? " for it" : " for them");
		text_printf(out, " in %.60s", rank->call ? rank->call : "a collective");
	}
	text_add(out, ", ");
}

static void describe_activity(const struct member *member, bool is_one, struct text *out)
{
	const struct rank_state *rank = member->state;
	const bool is_stuck = member->standing == STANDING_STUCK;

	if (rank->activity == ACTIVITY_LOADER)
		text_printf(out, ", waiting for %s DataLoader", is_one ? "its" : "their");
	else if (rank->activity == ACTIVITY_COMPILING)
		text_add(out, ", compiling");
	else if (rank->activity == ACTIVITY_SAVING)
		text_add(out, ", saving or loading");
	else if (rank->activity == ACTIVITY_HELPER)
		text_add(out, ", waiting for a thread or a process");
	else if (rank->activity == ACTIVITY_DEBUGGER)
		text_add(out, ", in a debugger or a notebook");
	else if (rank->activity == ACTIVITY_RENDEZVOUS)
		text_add(out, ", in the rendezvous");
	else if (rank->call)
		text_printf(out, ", in %.60s", rank->call);
	else if (is_stuck)
		text_add(out, rank->spins ? ", spinning" : ", blocked");
}

void describe_group(const struct groups *groups, const struct group *group, struct text *out)
{
	static const char *const verbs[][2] = {
		[STANDING_ENDED] = { "has ended", "have ended" },
		[STANDING_STOPPED] = { "is stopped by a signal or a debugger, ",
				       "are stopped by a signal or a debugger, " },
		[STANDING_HOLDS_GIL] = { "holds the GIL ", "hold the GIL " },
		[STANDING_STUCK] = { "is stuck ", "are stuck " },
		[STANDING_EXITING] = { "does not finish exiting", "do not finish exiting" },
		[STANDING_WORKS] = { "is at work ", "are at work " },
		[STANDING_WAITS] = { "waits", "wait" },
		[STANDING_ADVANCES] = { "is training, ", "are training, " },
	};
	const struct member *first = group->members;
	const struct rank_state *rank = first->state;

	name_ranks(groups, group, out);
	if (rank->error)
		text_printf(out, " raised %.300s, and", rank->error);
	/* Only the stall's limit makes a pause a fault. */
	if (first->standing == STANDING_STUCK && !groups->has_limit)
		text_add(out, group->count > 1 ? " stand still " : " stands still ");
	else if (first->standing == STANDING_WORKS && rank->condition == CONDITION_EXITING)
		text_add(out, group->count > 1 ? " are exiting" : " is exiting");
	else
		text_printf(out, " %s", verbs[first->standing][group->count > 1]);
	if (rank->condition == CONDITION_ENDED || rank->condition == CONDITION_EXITING)
		return;
	if (first->standing == STANDING_WAITS)
		describe_wait(groups, rank, out);
	describe_place(rank, out);
	if (first->standing == STANDING_HOLDS_GIL)
		text_add(out, rank->spins ? ", spinning" : ", blocked");
	else if (first->standing == STANDING_STUCK || first->standing == STANDING_WORKS)
		describe_activity(first, group->count == 1, out);
	if (!rank->file &&
	    (rank->condition == CONDITION_SILENT || rank->condition == CONDITION_STOPPED))
		text_add(out, " (py-spy would show it)");
}

void describe_groups(const struct groups *groups, const struct rule *rule, struct findings *out)
{
	if (groups->absent_count)
		findings_add(out, rule, "%s %s %s: not started, ended, or on a node that is silent",
			     groups->absent_count == 1 ? "rank" : "ranks",
			     text_string(&groups->absent),
			     groups->absent_count == 1 ? "is missing" : "are missing");
	for (size_t i = 0; i < groups->count && i < GROUPS_SHOWN; i++) {
		struct text line = { 0 };

		describe_group(groups, &groups->items[i], &line);
		findings_add(out, rule, "%s", text_string(&line));
		text_free(&line);
	}
	if (groups->count > GROUPS_SHOWN)
		findings_add(out, rule, "and %zu more groups of ranks",
			     groups->count - GROUPS_SHOWN);
}
