/* SPDX-License-Identifier: Apache-2.0 */
/* The second check, in slurmstepd, with what is known only on the node. */
#include "plugin/stepd.h"

#include <inttypes.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>

#include "node/controller.h"
#include "node/failures.h"
#include "node/kernel_log.h"
#include "node/step_gpus.h"
#include "plugin/plugin.h"
#include "report/log.h"
#include "report/print.h"
#include "slurm/job_env.h"
#include "slurm/steps.h"
#include "subjects/diagnose/diagnose.h"
#include "subjects/gpu/gpu.h"
#include "subjects/hook/hook.h"
#include "subjects/rendezvous/rendezvous.h"

struct stepd this_step;

char **step_env(spank_t spank)
{
	char **env = NULL;

	spank_get_item(spank, S_JOB_ENV, &env);
	return env;
}

static uint32_t item(spank_t spank, spank_item_t which)
{
	uint32_t value = 0;

	spank_get_item(spank, which, &value);
	return value;
}

/* Still as root, and before any container hides the host's files. */
void step_begin(spank_t spank, const struct plugin_args *args, const struct options *typed)
{
	struct stepd *step = &this_step;
	const char *node = getenv("SLURMD_NODENAME");
	struct settings settings;
	uid_t uid;

	step->job = (struct facts){ STAGE_STEP, item(spank, S_JOB_ID) };
	step->job.task.step_id = item(spank, S_JOB_STEPID);
	if (step->job.task.step_id == SLURM_EXTERN_CONT)
		return;
	step->begun = true;
	step->is_script = step->job.task.step_id == SLURM_BATCH_SCRIPT ||
			  step->job.task.step_id == SLURM_INTERACTIVE_STEP;
	if (policy_open(&policy_schema, args->policy, POLICY_TRUSTED, &step->policy) < 0)
		slurm_error("trainrig: running on defaults in warn mode: %s",
			    step->policy.error.text);
	policy_settings(&step->policy, NULL, &settings);
	step->has_record = node && !policy_is_off(&step->policy) &&
			   job_record_read(settings.state_dir, node, step->job.job_id,
					   &step->record, NULL) == 0;
	/* The job's own environment says nothing that selects a policy. */
	step->job.allocation = step->record.allocation;
	step->job.allocation.node =
		arena_copy(&step->record.arena, span_of(node ? node : "this node"));
	step->job.caveat = job_record_caveat(&step->record, step->policy.hash);
	if (spank_get_item(spank, S_JOB_UID, &uid) == ESPANK_SUCCESS)
		step->job.user = policy_identify(&step->policy, uid);
	options_take(&step->job.options, typed);
}

static void describe_job(spank_t spank, struct stepd *step)
{
	struct facts *job = &step->job;

	job->env = step_env(spank);
	job->workdir = env_get(job->env, "SLURM_SUBMIT_DIR");
	job_env_read_options(job->env, &job->options);
	job_env_read_config(job->env, job);
	steps_resolve(job->env,
		      step->job.task.step_id == SLURM_BATCH_SCRIPT ? 0 : item(spank, S_JOB_NNODES),
		      job);
}

static char *first_node(char *const *env, bool is_script)
{
	const char *list = env_get(env, is_script ? "SLURM_JOB_NODELIST" : "SLURM_STEP_NODELIST");
	/* The type changed in Slurm 23.11. */
	__auto_type hosts = list ? slurm_hostlist_create(list) : NULL;
	char *first = hosts ? slurm_hostlist_shift(hosts) : NULL;

	if (hosts)
		slurm_hostlist_destroy(hosts);
	return first;
}

void step_say(const struct text *lines)
{
	struct span rest = span_of(lines->data), line;

	while (span_next(&rest, '\n', &line) && line.length)
		slurm_spank_log("%.*s", SPAN_ARGS(line));
}

/* Every node finds the same of the job itself, so only the first says it. */
static void tell(struct stepd *step, const struct verdict *verdict, bool is_first_node)
{
	const struct audience audience = { step->job.env, &step->passed_on, !is_first_node };
	struct text message = { 0 };

	if (step->refused && (is_first_node || step->refused_by_this_node))
		findings_copy(&step->to_account, &verdict->findings.items[0]);
	if (print_unseen(verdict, &audience, &message))
		decision_log(&(struct decision){ &step->job, &step->policy, verdict, time(NULL) });
	step_say(&message);
	text_free(&message);
}

static bool has_foreign_name(const struct env_changes *changes)
{
	for (size_t i = 0; i < changes->count; i++)
		if (changes->items[i].value && !after_prefix(changes->items[i].name, "TRAINRIG_"))
			return true;
	return false;
}

static void prepare_hook(struct stepd *step, const struct hook_plan *plan)
{
	struct arena *arena = &step->job.script.arena;

	step->hook = *plan;
	step->hook.dir = arena_copy(arena, span_of(plan->dir));
	step->hook.stem = NULL;
	if (plan->is_asked || plan->dir_is_named)
		step->hook_dir = directory_probe(plan->dir, plan->dir_is_named);
	if (!plan->diagnoses)
		return;
	step->began = time(NULL);
	step->shared_prefix =
		hook_step_prefix(plan->stem, step->job.job_id, step->job.task.step_id, arena);
	step->local_prefix = failures_make_local(arena);
	if (step->local_prefix)
		step->job.task.records =
			arena_printf(arena, "%s" DIAGNOSE_FAILURES, step->local_prefix);
	if (step->hook_dir.is_silent)
		step->unshared = step->hook_dir.error;
}

void step_judge(spank_t spank, const struct plugin_args *args)
{
	struct stepd *step = &this_step;
	struct settings settings;
	struct context context;
	struct verdict verdict;

	if (!step->begun)
		return;
	describe_job(spank, step);
	context = evaluate_context(&step->job, &step->policy, &settings);
	step->own_report =
		step_gpus_gather(args->helper, &settings, step->has_record ? &step->record : NULL,
				 step->is_script, &step->job);
	evaluate(&step->job, &step->policy, &verdict);

	step->judged = verdict.mode != MODE_OFF;
	step->refused = verdict_refuses(&verdict);
	for (size_t i = 0; i < verdict.findings.count; i++)
		if (verdict.findings.items[i].level == LEVEL_REFUSE &&
		    verdict.findings.items[i].basis.evidence == EVIDENCE_NODE)
			step->refused_by_this_node = true;
	tell(step, &verdict, step->is_script || item(spank, S_JOB_NODEID) == 0);
	step->job.request.started = true;
	step->job.request.job_id = step->job.request.heterogeneous ? 0 : step->job.job_id;
	job_env_write(&step->job, &step->passed_on);
	step->comments = settings.admin_comment;
	step->exports_foreign_names = has_foreign_name(&verdict.env) ||
				      options_get(&step->job.options, OPTION_RENDEZVOUS);
	if (verdict.hook.dir && !step->refused)
		prepare_hook(step, &verdict.hook);
	watch_prepare(spank, args, &context);
	if (step->shared_prefix || (step->own_report && !step->record.report))
		step->kernel_log = gpu_settings_of(&settings).kernel_log;
	if (options_get(&step->job.options, OPTION_RENDEZVOUS))
		step->first_node = first_node(step->job.env, step->is_script);
	verdict_free(&verdict);
}

void step_resume_as_root(void)
{
	struct stepd *step = &this_step;
	char event[48] = "refused";

	watch_hand_over();
	/* A job may well go on after one of its steps has been refused. */
	if (!step->is_script)
		snprintf(event, sizeof(event), "step %" PRIu32 " refused", step->job.task.step_id);
	if (step->to_account.count && step->comments)
		controller_comment(getenv("SLURM_CONF"), step->job.job_id, event,
				   step->to_account.items);
	findings_free(&step->to_account);
	/* This runs once for each task. */
	if (step->kernel_log && !step->log_mark)
		step->log_mark = kernel_log_mark(step->kernel_log);
}

void step_end(spank_t spank, const struct plugin_args *args)
{
	struct stepd *step = &this_step;

	if (step->refused_by_this_node)
		abort_step(spank);
	watch_stop();
	step_remove_records(spank, args);
	text_free(&step->successes);
	findings_free(&step->to_account);
	free(step->first_node);
	env_changes_free(&step->passed_on);
	free(step->own_report);
	facts_free(&step->job);
	job_record_free(&step->record);
	policy_close(&step->policy);
	*step = (struct stepd){ 0 };
}
