/* SPDX-License-Identifier: Apache-2.0 */
#include "plugin/srun_exit.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "node/directory.h"
#include "node/failures.h"
#include "plugin/plugin.h"
#include "subjects/diagnose/diagnose.h"
#include "subjects/hook/hook.h"

static struct failures_call call;
static struct hook_plan plan; /* its stem is NULL if the step is not diagnosed */
static struct arena arena;

static void note_default(const struct settings *settings, void *data)
{
	*(bool *)data |= settings->mode != MODE_OFF && diagnose_is_default(settings);
}

void srun_expect_failures(const struct facts *job, const struct policy *policy)
{
	const struct selectors selectors = evaluate_selectors(job, policy);
	const char *submit_dir = env_get(job->env, "SLURM_SUBMIT_DIR");
	struct facts on_node = *job;
	struct settings settings;
	bool is_possible;

	policy_settings(policy, &selectors, &settings);
	is_possible = settings.mode != MODE_OFF && diagnose_is_asked(job);
	note_default(&settings, &is_possible);
	policy_alternatives(policy, &selectors, note_default, &is_possible);
	if (job->is_step && submit_dir)
		on_node.workdir = submit_dir;
	plan.stem = NULL;
	if (is_possible && !diagnose_is_declined(job))
		hook_locate(&on_node, &plan, &arena);
}

/* Fills IDS with the components of the heterogeneous job that JOB_ID is in, or with it alone. */
static size_t list_components(uint32_t job_id, uint32_t ids[FAILURES_PREFIXES_MAX])
{
	bool is_among = false;
	size_t count = 0;

	for (; count < FAILURES_PREFIXES_MAX; count++) {
		char name[48];

		/* Where srun has made the allocation itself, it sets only the older name. */
		snprintf(name, sizeof(name), "SLURM_JOB_ID_%s_GROUP_%zu",
			 env_get(environ, "SLURM_JOB_ID_HET_GROUP_0") ? "HET" : "PACK", count);
		ids[count] = (uint32_t)env_count(environ, name);
		if (!ids[count])
			break;
		is_among |= ids[count] == job_id;
	}
	if (is_among)
		return count;
	ids[0] = job_id;
	return 1;
}

/* srun calls this once, for whichever component starts first. All share the step's number. */
void srun_note_step(spank_t spank)
{
	uint32_t job_id, step_id, ids[FAILURES_PREFIXES_MAX] = { 0 };

	if (!plan.stem || spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS ||
	    spank_get_item(spank, S_JOB_STEPID, &step_id) != ESPANK_SUCCESS)
		return;
	call.began = time(NULL);
	failures_announce_srun(env_get(environ, DIAGNOSE_ENV_LOCAL));
	call.count = list_components(job_id, ids);
	for (size_t i = 0; i < call.count; i++)
		call.prefixes[i] = hook_step_prefix(plan.stem, ids[i], step_id, &arena);
}

/* A mount that never answers must not keep srun from ending. */
static bool exists(const char *path)
{
	return file_is_local(path) ? access(path, F_OK) == 0
				   : directory_probe(path, false).inode != 0;
}

void srun_end(const struct plugin_args *args)
{
	struct text message = { 0 };
	bool has_records = false;

	for (size_t i = 0; i < call.count; i++)
		has_records |=
			exists(arena_printf(&arena, "%s" DIAGNOSE_FAILURES, call.prefixes[i]));
	call.helper = args->helper;
	call.policy = args->policy;
	call.deadline_ms = FAILURES_SRUN_DEADLINE_MS;
	if (has_records)
		failures_sum_up(&call, &message);
	fputs(text_string(&message), stderr);

	call.count = 0;
	text_free(&message);
	plan.stem = NULL;
	arena_release(&arena, (struct arena){ 0 });
}
