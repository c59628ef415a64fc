/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/diagnose/stall.h"

#include "subjects/diagnose/describe.h"
#include "subjects/diagnose/diagnose.h"

/* Nodes look at their ranks at different moments, so their times differ by this share. */
#define SLACK(ms) ((ms) / 4)

static bool has_activity(const struct groups *groups, enum activity activity)
{
	for (size_t i = 0; i < groups->count; i++)
		if (groups->items[i].members->state->activity == activity &&
		    groups->items[i].members->standing != STANDING_ENDED)
			return true;
	return false;
}

/* A server or a notebook may be idle for hours, but it takes no steps and waits for no peer. */
static bool should_advance(const struct groups *groups)
{
	if (groups->are_launchers)
		return has_activity(groups, ACTIVITY_RENDEZVOUS);
	return groups->steps || groups->with[STANDING_WAITS] ||
	       has_activity(groups, ACTIVITY_LOADER);
}

/* Ranks that sleep or poll while one works are no hang: that is how scripts wait for rank 0. */
static bool hangs(const struct roll *roll, const struct groups *groups)
{
	/* Ranks in another step, or in a container without the hook, may be at work unseen. */
	const bool has_unseen_ranks = groups->absent_count && roll->answers >= roll->nodes &&
				      !has_activity(groups, ACTIVITY_RENDEZVOUS);

	return !groups->with[STANDING_WORKS] && !groups->with[STANDING_ADVANCES] &&
	       groups->with[STANDING_ENDED] < groups->member_count && !has_unseen_ranks &&
	       groups->idle_ms >= roll->stall_ms - SLACK(roll->stall_ms) && should_advance(groups);
}

static bool masters_differ(const struct groups *groups)
{
	const char *first = groups->items->members->state->master;

	for (size_t i = 1; first && i < groups->count; i++)
		if (!streq(groups->items[i].members->state->master, first))
			return true;
	return false;
}

/* Where no one rank stands out, the lines alone don't say what to look for. */
static void point_to_cause(const struct groups *groups, struct findings *out)
{
	const struct rule *rule = &diagnose_rules[RULE_DIAGNOSE_STALL];
	const struct member *first = groups->items->members;
	const bool all_wait = groups->with[STANDING_WAITS] == groups->member_count;
	const bool may_wait_for_gpu = first->standing == STANDING_STUCK && groups->count == 1 &&
				      first->state->activity == ACTIVITY_OTHER &&
				      first->state->has_joined && groups->member_count > 1;

	if (has_activity(groups, ACTIVITY_RENDEZVOUS)) {
		if (!groups->are_launchers && masters_differ(groups))
			findings_add(out, rule, "the ranks disagree on MASTER_ADDR or MASTER_PORT");
		else if (all_wait)
			findings_add(
				out, rule,
				"the rendezvous does not complete: check its address and port, "
				"and that as many ranks and nodes start as it expects");
	} else if (groups->absent_count) {
		return;
	} else if (all_wait && groups->count > 1) {
		findings_add(out, rule, "every rank waits, but not in the same collective");
	} else if (all_wait || may_wait_for_gpu) {
		findings_add(
			out, &diagnose_rules[RULE_DIAGNOSE_ALIKE], "%s",
			all_wait ? "every rank waits alike, which points to the network or a GPU"
				 : "every rank is at the same line: if that waits for a GPU, it "
				   "points to the network or a GPU");
	}
}

/* The waiting rank whose collective gives up first, if that is soon; else NULL. */
static const struct member *next_to_time_out(const struct groups *groups)
{
	const struct member *next = NULL;

	for (const struct member *member = groups->members;
	     member < groups->members + groups->member_count; member++)
		if (member->standing == STANDING_WAITS &&
		    rank_nears_timeout(member->state, member->timeout_ms) &&
		    (!next || member->timeout_ms - member->state->idle_ms <
				      next->timeout_ms - next->state->idle_ms))
			next = member;
	return next;
}

void stall_check(const struct roll *roll, struct findings *out)
{
	const struct member *waiter;
	struct text step = { 0 };
	struct groups groups;

	groups_make(roll, &groups);
	describe_step(&groups, &step);
	if (groups.count && hangs(roll, &groups)) {
		const struct rule *rule = &diagnose_rules[RULE_DIAGNOSE_STALL];

		findings_add(out, rule, "no progress for %s, %s",
			     describe_duration(groups.idle_ms > roll->stall_ms ? groups.idle_ms
									       : roll->stall_ms)
				     .text,
			     text_string(&step));
		describe_groups(&groups, rule, out);
		point_to_cause(&groups, out);
	} else if ((waiter = next_to_time_out(&groups))) {
		const struct rule *rule = &diagnose_rules[RULE_DIAGNOSE_TIMEOUT];

		findings_add(out, rule,
			     "a collective has waited for %s, %s, and times out in about %s",
			     describe_duration(waiter->state->idle_ms).text, text_string(&step),
			     describe_duration(waiter->timeout_ms - waiter->state->idle_ms).text);
		findings_hint(
			out, "if the wait is expected, give init_process_group() a longer timeout");
		describe_groups(&groups, rule, out);
	}
	text_free(&step);
	groups_free(&groups);
}

void stall_explain_stop(const struct roll *roll, struct findings *out)
{
	const struct rule *rule = &diagnose_rules[RULE_DIAGNOSE_STOPPED];
	struct text line = { 0 };
	struct groups groups;

	groups_make(roll, &groups);
	/* Nodes whose tasks ended well have left nothing, so no rank is called missing. */
	groups.absent_count = 0;
	if (groups.count && !groups.are_launchers) {
		describe_step(&groups, &line);
		text_add(&line, "; ");
		describe_write(&groups, &line);
		findings_add(out, rule, "the job was cancelled or ran out of time %s",
			     text_string(&line));
		describe_groups(&groups, rule, out);
	}
	text_free(&line);
	groups_free(&groups);
}

void stall_explain_survivors(const struct roll *roll, bool is_running, struct findings *out)
{
	const struct rule *rule = &diagnose_rules[RULE_DIAGNOSE_SURVIVORS];
	struct groups groups;

	groups_make(roll, &groups);
	groups.absent_count = 0;
	if (!groups.are_launchers && groups.with[STANDING_ENDED] < groups.member_count &&
	    (is_running || groups.with[STANDING_ADVANCES] < groups.member_count)) {
		findings_add(out, rule, "%s",
			     is_running ? "the other ranks are still running"
					: "just before the end, the ranks were here");
		describe_groups(&groups, rule, out);
	}
	groups_free(&groups);
}
