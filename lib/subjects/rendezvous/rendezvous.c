/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/rendezvous/rendezvous.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/keyval.h"

/* Lists what trainrig set, as NAME=value with commas between. */
#define MARKER "TRAINRIG_RENDEZVOUS_SET"

/* Below Linux's ephemeral ports, and below torchrun's default of 29500. */
#define PORT_FIRST 20000
#define PORT_COUNT 9001 /* a prime */

static const struct rule rules[] = {
	{ "rendezvous.ranks", LEVEL_WARN },
	{ 0 },
};

static bool is_users(char *const *env, const char *name)
{
	struct span rest = span_of(env_get(env, MARKER)), key, value;
	const char *present = env_get(env, name);

	while (present && keyval_next(&rest, ',', &key, &value))
		if (span_is(key, name) && span_is(value, present))
			return false;
	return present != NULL;
}

/* Neighbouring jobs start far apart, so that their steps don't meet on a node that they share. */
static uint64_t port_of(const struct facts *facts)
{
	return PORT_FIRST +
	       (env_count(facts->env, "SLURM_JOB_ID") * 3433 + facts->task.step_id) % PORT_COUNT;
}

/* Slurm's variables, unlike its SPANK items, count across the components of a step. */
static void export(const struct facts *facts, bool wanted, uint64_t world, struct env_changes *out)
{
	char *const *env = facts->env;
	const bool task_per_rank = wanted && world && facts->task.count == world;
	const struct {
		const char *name;
		bool wanted;
		uint64_t number;
		const char *text;
	} variables[] = {
		{ "MASTER_ADDR", wanted && facts->task.first_node, 0, facts->task.first_node },
		{ "MASTER_PORT", wanted, port_of(facts) },
		{ "WORLD_SIZE", task_per_rank, world },
		{ "RANK", task_per_rank, env_count(env, "SLURM_PROCID") },
		{ "LOCAL_RANK", task_per_rank, env_count(env, "SLURM_LOCALID") },
	};
	struct text set = { 0 };

	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *name = variables[i].name, *value = variables[i].text;
		char number[24];

		if (is_users(env, name))
			continue;
		if (!variables[i].wanted) {
			if (env_get(env, name))
				env_unset(out, name);
			continue;
		}
		snprintf(number, sizeof(number), "%" PRIu64, variables[i].number);
		env_set(out, name, "%s", value ? value : number);
		text_separate(&set, ",");
		text_printf(&set, "%s=%s", name, value ? value : number);
	}
	if (set.length)
		env_set(out, MARKER, "%s", text_string(&set));
	else if (env_get(env, MARKER))
		env_unset(out, MARKER);
	text_free(&set);
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;
	const bool wanted = options_get(&facts->options, OPTION_RENDEZVOUS);
	const uint64_t tasks = facts->task.count,
		       nodes = env_count(facts->env, "SLURM_STEP_NUM_NODES");

	export(facts, wanted, out->world, &out->env);
	/* One task on each node is a launcher's. */
	if (!wanted || tasks == out->world || is_users(facts->env, "RANK") || !nodes ||
	    tasks <= nodes)
		return;
	findings_add(&out->findings, rules,
		     "RANK, LOCAL_RANK and WORLD_SIZE are not set, since the step's %" PRIu64
		     " tasks are not %s",
		     tasks, out->world ? "one for each rank" : "known to be its ranks");
	findings_hint(&out->findings, "if they are the ranks, add --train-world=%" PRIu64, tasks);
}

static void unexport(char *const *env, struct env_changes *out)
{
	if (env_get(env, MARKER))
		export(&(struct facts){ .env = env }, false, 0, out);
}

static const struct option_row options[] = {
	{ OPTION_RENDEZVOUS, NULL, "export MASTER_ADDR, MASTER_PORT and the rank variables" },
	{ 0 },
};

const struct subject rendezvous_subject = { STAGE(TASK), rules, options, .check = check,
					    .unexport = unexport };
