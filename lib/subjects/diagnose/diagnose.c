/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/diagnose/diagnose.h"

#include <inttypes.h>

#include "subjects/diagnose/cause.h"
#include "subjects/diagnose/explain.h"
#include "subjects/diagnose/stall.h"
#include "subjects/hook/hook.h"
#include "subjects/profile/profile.h"
#include "subjects/shell_code.h"

#define OPTION_DIAGNOSE "train-diagnose"
#define OPTION_STALL "train-stall"
#define STALL_MIN_MS 2000
#define FLIGHT_VARIABLE "TORCH_FR_DUMP_TEMP_FILE"
#define OLDER_FLIGHT_VARIABLE "TORCH_NCCL_DEBUG_INFO_TEMP_FILE"

const struct rule diagnose_rules[] = {
	[RULE_DIAGNOSE_FIRST] = { "diagnose.first", LEVEL_NOTE },
	[RULE_DIAGNOSE_OTHERS] = { "diagnose.others", LEVEL_NOTE },
	[RULE_DIAGNOSE_HOST_MEMORY] = { "diagnose.host_memory", LEVEL_NOTE },
	[RULE_DIAGNOSE_GPU_MEMORY] = { "diagnose.gpu_memory", LEVEL_NOTE },
	[RULE_DIAGNOSE_FLIGHT] = { "diagnose.flight", LEVEL_NOTE },
	[RULE_DIAGNOSE_STALL] = { "diagnose.stall", LEVEL_WARN, RULE_QUOTES_JOB },
	[RULE_DIAGNOSE_ALIKE] = { "diagnose.network", LEVEL_WARN },
	[RULE_DIAGNOSE_TIMEOUT] = { "diagnose.timeout", LEVEL_WARN, RULE_QUOTES_JOB },
	[RULE_DIAGNOSE_SURVIVORS] = { "diagnose.ranks", LEVEL_NOTE, RULE_QUOTES_JOB },
	[RULE_DIAGNOSE_STOPPED] = { "diagnose.stopped", LEVEL_NOTE, RULE_QUOTES_JOB },
	{ 0 },
};

static int validate_switch(const char *value, struct error *error)
{
	return *value ? parse_bool(span_of(value), &(bool){ false }, error) : 0;
}

static int parse_stall(struct span value, void *member, struct error *error)
{
	struct stall_limit *limit = member;
	struct span duration, action;

	*limit = (struct stall_limit){ .cancels = span_split(value, ',', &duration, &action) };
	if (span_is(value, "off"))
		return 0;
	if (parse_duration_ms(duration, &limit->ms, NULL) < 0 || limit->ms < STALL_MIN_MS ||
	    (limit->cancels && !span_is(action, "cancel")))
		return error_set(error,
				 "expected off, or a time of 2s or more, as in 5m or 20m,cancel");
	return 0;
}

static int validate_stall(const char *value, struct error *error)
{
	return parse_stall(span_of(value), &(struct stall_limit){ 0 }, error);
}

enum { ROW_DIAGNOSE, ROW_STALL };

static const struct option_row options[] = {
	{ OPTION_DIAGNOSE, "[=yes|no]", "if the job fails or hangs, say why", validate_switch,
	  .help_place = 3 },
	{ OPTION_STALL, "TIME[,cancel]|off", "how long without progress is a hang (default 5m)",
	  validate_stall },
	{ 0 },
};

struct site {
	bool diagnose;
	struct stall_limit stall;
};

static const struct policy_key keys[] = {
	{ { FIELD(struct site, diagnose, FLAG) }, "no" },
	{ { FIELD(struct site, stall, CUSTOM), .parse = parse_stall }, "5m" },
	{ .field.name = NULL },
};

bool diagnose_is_declined(const struct facts *facts)
{
	bool is_wanted = true;

	parse_bool(span_of(options_get(&facts->options, OPTION_DIAGNOSE)), &is_wanted, NULL);
	return !is_wanted;
}

static bool has_own_option(const struct facts *facts)
{
	const char *stall = options_get(&facts->options, OPTION_STALL);

	return options_get(&facts->options, OPTION_DIAGNOSE) || (stall && !streq(stall, "off"));
}

bool diagnose_is_asked(const struct facts *facts)
{
	return !diagnose_is_declined(facts) &&
	       (has_own_option(facts) || options_get(&facts->options, OPTION_PROFILE));
}

bool diagnose_is_default(const struct settings *settings)
{
	struct site site = { 0 };

	settings_read(settings, keys, &site);
	return site.diagnose;
}

struct stall_limit diagnose_stall_limit(const struct context *context)
{
	const char *own = option_value(context, &options[ROW_STALL]);
	struct site site = { 0 };

	settings_read(context->settings, keys, &site);
	/* A site that only tries its policy out ends no job by it. */
	site.stall.cancels &= context->settings->mode == MODE_ENFORCE;
	if (own)
		parse_stall(span_of(own), &site.stall, NULL);
	return site.stall;
}

static bool is_on(const struct context *context)
{
	const struct facts *facts = context->facts;
	const bool has_gpus = context->size.has_gpus || facts->allocation.node_gpus ||
			      (facts_on_node(facts) && env_count(facts->env, "SLURM_GPUS_ON_NODE"));

	if (diagnose_is_declined(facts))
		return false;
	return has_own_option(facts) || profile_is_granted(context) ||
	       (has_gpus && diagnose_is_default(context->settings));
}

static bool has_our_flight_path(char *const *env)
{
	const char *prefix = env_get(env, DIAGNOSE_ENV_PREFIX),
		   *path = env_get(env, FLIGHT_VARIABLE);

	return prefix && path && streq(after_prefix(path, prefix), DIAGNOSE_FLIGHT);
}

static void unexport(char *const *env, struct env_changes *out)
{
	if (!env_get(env, DIAGNOSE_ENV_PREFIX))
		return;
	env_unset(out, DIAGNOSE_ENV_PREFIX);
	env_unset(out, DIAGNOSE_ENV_TASK);
	env_unset(out, DIAGNOSE_ENV_LOCAL);
	if (has_our_flight_path(env))
		env_unset(out, FLIGHT_VARIABLE);
}

static void arm(const struct facts *facts, struct verdict *verdict)
{
	const bool has_own_path =
		env_get(facts->env, OLDER_FLIGHT_VARIABLE) ||
		(env_get(facts->env, FLIGHT_VARIABLE) && !has_our_flight_path(facts->env)) ||
		shell_code_sets(facts->task.shell_code, FLIGHT_VARIABLE);
	struct env_changes *out = &verdict->env;
	const char *prefix;

	hook_locate(facts, &verdict->hook, &out->arena);
	prefix = hook_step_prefix(verdict->hook.stem, facts->job_id, facts->task.step_id,
				  &out->arena);
	env_set(out, DIAGNOSE_ENV_PREFIX, "%s", prefix);
	env_set(out, DIAGNOSE_ENV_TASK, "%" PRIu64 "@%s", env_count(facts->env, "SLURM_LOCALID"),
		facts->allocation.node);
	if (facts->task.records)
		env_set(out, DIAGNOSE_ENV_LOCAL, "%s", facts->task.records);
	if (!has_own_path)
		env_set(out, FLIGHT_VARIABLE, "%s" DIAGNOSE_FLIGHT, prefix);
}

static void explain(const struct exit_facts *exit_facts, struct findings *out)
{
	const struct roll *roll = exit_facts->roll;
	struct cause cause;

	if (cause_find(exit_facts, &cause)) {
		explain_cause(exit_facts, &cause, out);
		if (roll && (exit_facts->is_running || cause.first->kind == FAILURE_LOST_PEER))
			stall_explain_survivors(roll, exit_facts->is_running, out);
	} else if (roll && cause.was_cancelled) {
		stall_explain_stop(roll, out);
	} else if (roll && roll->stall_ms) {
		stall_check(roll, out);
	}
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;

	if (facts->stage == STAGE_EXIT) {
		explain(&facts->exit_facts, &out->findings);
		return;
	}
	out->hook.diagnoses = is_on(context);
	out->hook.is_asked = out->hook.diagnoses && diagnose_is_asked(facts);
	unexport(facts->env, &out->env);
	if (out->hook.diagnoses && facts->stage == STAGE_TASK)
		arm(facts, out);
}

const struct subject diagnose_subject = { JOB_STAGES | STAGE(TASK) | STAGE(EXIT),
					  diagnose_rules,
					  options,
					  keys,
					  check,
					  .unexport = unexport };
