/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/diagnose/diagnose.h"

#include <inttypes.h>

#include "subjects/diagnose/cause.h"
#include "subjects/diagnose/explain.h"
#include "subjects/hook/hook.h"
#include "subjects/profile/profile.h"
#include "subjects/shell_code.h"

#define OPTION_DIAGNOSE "train-diagnose"
#define FLIGHT_VARIABLE "TORCH_FR_DUMP_TEMP_FILE"
#define OLDER_FLIGHT_VARIABLE "TORCH_NCCL_DEBUG_INFO_TEMP_FILE"

/* clang-format off */
const struct rule diagnose_rules[] = {
	[RULE_DIAGNOSE_FIRST] = { "diagnose.first", LEVEL_NOTE,
		"Under --train-diagnose, a step that fails ends with the rank that failed first. An "
		"error of a rank's own comes before any that only says that a peer is gone.",
		"Start with this rank's traceback, which is earlier in the log." },
	[RULE_DIAGNOSE_OTHERS] = { "diagnose.others", LEVEL_NOTE,
		"When one rank fails, the others lose their connection to it, or are stopped. Their "
		"tracebacks say nothing about the cause.",
		"Pass over them, unless they are counted as errors of their own." },
	[RULE_DIAGNOSE_HOST_MEMORY] = { "diagnose.host_memory", LEVEL_NOTE,
		"The kernel kills a process when its job or its node runs out of host memory. Such "
		"a process leaves no traceback.",
		"Ask for more with --mem, or use fewer data-loader workers and less prefetching." },
	[RULE_DIAGNOSE_GPU_MEMORY] = { "diagnose.gpu_memory", LEVEL_NOTE,
		"PyTorch could not get a block of GPU memory. That is fragmentation if it had "
		"reserved enough, but in pieces that are too small.",
		"For fragmentation, add --train-alloc=expandable_segments:True. Otherwise use a "
		"smaller micro batch, activation checkpointing or more sharding." },
	[RULE_DIAGNOSE_FLIGHT] = { "diagnose.flight", LEVEL_NOTE,
		"When a collective times out, PyTorch's flight recorder dumps each rank's last "
		"collectives. They show which rank did not join.",
		"Read them with torchfrtrace, which comes with PyTorch." },
	{ 0 },
};
/* clang-format on */

static int validate_switch(const char *value, struct error *error)
{
	return *value ? parse_bool(span_of(value), &(bool){ false }, error) : 0;
}

static const struct option_row options[] = {
	{ OPTION_DIAGNOSE, "[=yes|no]", "if the job fails, say why", validate_switch },
	{ 0 },
};

static const struct policy_key keys[] = {
	{ { "diagnose", FIELD_FLAG, 0, sizeof(bool) }, "no" },
	{ .field.name = NULL },
};

bool diagnose_is_declined(const struct facts *facts)
{
	bool is_wanted = true;

	parse_bool(span_of(options_get(&facts->options, OPTION_DIAGNOSE)), &is_wanted, NULL);
	return !is_wanted;
}

bool diagnose_is_asked(const struct facts *facts)
{
	return !diagnose_is_declined(facts) && (options_get(&facts->options, OPTION_DIAGNOSE) ||
						options_get(&facts->options, OPTION_PROFILE));
}

bool diagnose_is_default(const struct settings *settings)
{
	bool diagnose = false;

	settings_read(settings, keys, &diagnose);
	return diagnose;
}

static bool is_on(const struct context *context)
{
	const struct facts *facts = context->facts;
	const bool has_gpus = context->size.has_gpus || facts->allocation.node_gpus ||
			      (facts_on_node(facts) && env_count(facts->env, "SLURM_GPUS_ON_NODE"));

	if (diagnose_is_declined(facts))
		return false;
	return options_get(&facts->options, OPTION_DIAGNOSE) || profile_is_granted(context) ||
	       (has_gpus && diagnose_is_default(context->settings));
}

static bool has_our_flight_path(char *const *env)
{
	const char *prefix = env_get(env, DIAGNOSE_ENV_PREFIX),
		   *path = env_get(env, FLIGHT_VARIABLE);

	return prefix && path && streq(after_prefix(path, prefix), DIAGNOSE_FLIGHT);
}

static void take_back(char *const *env, struct env_changes *out)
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

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;
	struct cause cause;

	if (facts->stage == STAGE_EXIT) {
		if (cause_find(&facts->aftermath, &cause))
			explain_cause(&facts->aftermath, &cause, &out->findings);
		return;
	}
	out->hook.diagnoses = is_on(context);
	out->hook.is_asked = out->hook.diagnoses && diagnose_is_asked(facts);
	take_back(facts->env, &out->env);
	if (out->hook.diagnoses && facts->stage == STAGE_TASK)
		arm(facts, out);
}

const struct subject diagnose_subject = { JOB_STAGES | STAGE(TASK) | STAGE(EXIT),
					  diagnose_rules,
					  options,
					  keys,
					  check,
					  .take_back = take_back };
