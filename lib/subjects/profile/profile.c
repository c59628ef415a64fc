/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/profile/profile.h"

#include <inttypes.h>

#include "subjects/hook/hook.h"
#include "subjects/profile/ranks.h"
#include "subjects/profile/schedule.h"

#define DEFAULT_RANKS "0"

const struct rule profile_rules[] = {
	[RULE_PROFILE_DENIED] = { "policy.profile", LEVEL_REFUSE, RULE_IS_SITES },
	[RULE_PROFILE_RANKS] = { "profile.ranks", LEVEL_REFUSE },
	[RULE_PROFILE_WARMUP] = { "profile.warmup", LEVEL_WARN },
	[RULE_PROFILE_DISK] = { "profile.disk", LEVEL_WARN },
	[RULE_PROFILE_UNUSED] = { "profile.unused", LEVEL_WARN },
	{ 0 },
};

/* A request with its defaults filled in. */
struct plan {
	struct schedule schedule;
	struct ranks ranks;
	struct text rank_list;
	const char *dir;
	uint64_t world;
};

int profile_validate_schedule(const char *value, struct error *error)
{
	struct schedule schedule;

	return schedule_parse(value, &schedule, error);
}

int profile_validate_ranks(const char *value, struct error *error)
{
	struct ranks ranks;

	return ranks_parse(value, &ranks, NULL, error);
}

static bool make_plan(const struct profile_request *request, struct plan *plan)
{
	const char *ranks = request->ranks ? request->ranks : DEFAULT_RANKS;

	plan->world = request->world;
	plan->dir = request->dir;
	return schedule_parse(request->schedule, &plan->schedule, NULL) == 0 &&
	       ranks_parse(ranks, &plan->ranks, &plan->rank_list, NULL) == 0;
}

/* A small step inherits ranks that were meant for a large one, and runs well without them. */
static void check_ranks(const struct plan *plan, bool partial, struct findings *out)
{
	if (plan->world && plan->ranks.highest >= plan->world)
		findings_add_at(out, &profile_rules[RULE_PROFILE_RANKS],
				partial ? LEVEL_WARN : LEVEL_REFUSE,
				"--train-profile-ranks names rank %" PRIu64
				", but a world of %" PRIu64 " ends at rank %" PRIu64,
				plan->ranks.highest, plan->world, plan->world - 1);
}

static void check_warmup(const struct plan *plan, struct findings *out)
{
	if (!plan->schedule.warmup)
		findings_add(out, &profile_rules[RULE_PROFILE_WARMUP],
			     "with warmup=0 the profiler's own start-up will skew the times of "
			     "step %" PRIu64 "; use warmup=1 or more",
			     schedule_first_recorded(&plan->schedule, 0));
}

static void check_disk(const struct plan *plan, struct findings *out)
{
	bool every_rank =
		plan->ranks.all || (plan->world > 1 && plan->ranks.leading >= plan->world);
	uint64_t cycle = schedule_cycle(&plan->schedule);
	struct text traces = { 0 };

	if (plan->schedule.repeat || !every_rank)
		return;
	if (plan->world)
		text_printf(&traces, "%" PRIu64 " trace%s", plan->world, plural(plan->world));
	else
		text_add(&traces, "a trace per rank");
	findings_add(out, &profile_rules[RULE_PROFILE_DISK],
		     "repeat=0 on all ranks writes %s every %" PRIu64
		     " step%s until the job ends, and may fill the disk; set repeat, or name fewer "
		     "ranks",
		     text_string(&traces), cycle, plural(cycle));
	text_free(&traces);
}

static void check_unused(const struct profile_request *request, struct findings *out)
{
	if (request->ranks || request->has_unused_dir)
		findings_add(out, &profile_rules[RULE_PROFILE_UNUSED],
			     "--train-profile-%s does nothing without a schedule, such as "
			     "--train-profile=wait=5,active=3",
			     request->ranks ? "ranks" : "dir");
}

static void describe(const struct plan *plan, struct text *out)
{
	const char *list = text_string(&plan->rank_list);

	text_add(out, "profile: ");
	schedule_draw(&plan->schedule, out);
	text_add(out, "   (from step 0: - idle, w warm up, R record, S record and save)\n");
	text_add(out, "profile: records ");
	schedule_list(&plan->schedule, out);
	if (plan->ranks.all)
		text_add(out, " on all ranks");
	else
		text_printf(out, " on rank%s %s", strpbrk(list, ",-") ? "s" : "", list);
	text_add(out, ", into ");
	text_add_printable(out, plan->dir);
	text_add(out, "\n");
}

static void arm(const struct plan *plan, struct env_changes *changes)
{
	struct text schedule = { 0 };

	schedule_format(&plan->schedule, &schedule);
	if (schedule.failed || plan->rank_list.failed) {
		changes->failed = true;
	} else {
		env_set(changes, PROFILE_ENV_SCHEDULE, "%s", text_string(&schedule));
		env_set(changes, PROFILE_ENV_RANKS, "%s", text_string(&plan->rank_list));
	}
	text_free(&schedule);
}

/* Variables that the user set by hand come without HOOK_ENV_ADDED, and stay. */
static void unexport(char *const *env, struct env_changes *changes)
{
	if (!env_get(env, HOOK_ENV_ADDED))
		return;
	env_unset(changes, PROFILE_ENV_SCHEDULE);
	env_unset(changes, PROFILE_ENV_RANKS);
}

bool profile_evaluate(const struct profile_request *request, struct findings *out,
		      struct env_changes *changes, struct text *details)
{
	struct plan plan = { 0 };
	const bool is_armed = request->schedule && !request->denied && make_plan(request, &plan);

	if (!request->schedule)
		check_unused(request, out);
	else if (request->denied)
		findings_add(out, &profile_rules[RULE_PROFILE_DENIED],
			     "the site's policy denies profiling to this job, so it can get no "
			     "trace; drop --train-profile");
	if (is_armed) {
		check_ranks(&plan, request->partial, out);
		check_warmup(&plan, out);
		check_disk(&plan, out);
		arm(&plan, changes);
		if (details)
			describe(&plan, details);
	}
	text_free(&plan.rank_list);
	return is_armed;
}

enum { OPTION_SCHEDULE, OPTION_RANKS };

static const struct option_row options[] = {
	{ OPTION_PROFILE, "LIST", "record PyTorch traces, as in wait=5,warmup=2,active=3",
	  profile_validate_schedule, .help_place = 4 },
	{ "train-profile-ranks", "LIST", "ranks to profile: 0 (default), 0,8-9 or all",
	  profile_validate_ranks },
	{ 0 },
};

static const struct policy_key keys[] = {
	{ { "profile", FIELD_CHOICE, MEMBER(struct profile_request, denied),
	    .choices = (const char *const[]){ "allow", "deny", NULL } },
	  "allow" },
	{ .field.name = NULL },
};

bool profile_is_denied(const struct settings *settings)
{
	struct profile_request request = { 0 };

	settings_read(settings, keys, &request);
	return request.denied;
}

bool profile_is_granted(const struct context *context)
{
	return option_value(context, &options[OPTION_SCHEDULE]) &&
	       !profile_is_denied(context->settings);
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;
	struct profile_request request = {
		option_value(context, &options[OPTION_SCHEDULE]),
		option_value(context, &options[OPTION_RANKS]),
		.world = out->world,
		.partial = facts->is_step && facts_declare_layout(facts),
		.has_unused_dir =
			options_get(&facts->options, OPTION_HOOK_DIR) && !out->hook.diagnoses,
	};

	unexport(facts->env, &out->env);
	if (request.schedule)
		request.dir = hook_trace_directory(facts, &out->env.arena);
	settings_read(context->settings, keys, &request);
	out->hook.profiles = profile_evaluate(&request, &out->findings, &out->env, &out->details);
	out->hook.is_asked |= out->hook.profiles;
}

const struct subject profile_subject = {
	JOB_STAGES | STAGE(TASK), profile_rules, options, keys, check, .unexport = unexport
};
