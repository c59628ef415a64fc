/* SPDX-License-Identifier: Apache-2.0 */
#include "node/prolog.h"

#include <stdlib.h>

#include "engine/evaluate.h"
#include "node/controller.h"
#include "node/gpu_check.h"
#include "node/gpu_recheck.h"
#include "node/job_record.h"
#include "node/kernel_log.h"

PRINTF_LIKE(3, 4)
static void say(const struct prolog_call *call, bool is_error, const char *format, ...)
{
	const char *job = env_get(call->env, "SLURM_JOB_ID");
	struct text line = { 0 };
	va_list args;

	text_printf(&line, "trainrig: job %s: ", job ? job : "unknown");
	va_start(args, format);
	text_vprintf(&line, format, args);
	va_end(args);
	call->log(is_error, text_string(&line));
	text_free(&line);
}

static struct facts describe_job(char *const *env, const struct policy *policy,
				 struct gpu_selection *selection)
{
	struct facts facts = { STAGE_PROLOG, (uint32_t)env_count(env, "SLURM_JOB_ID") };
	uint64_t uid;

	facts.allocation = (struct allocation){ env_get(env, "SLURMD_NODENAME"),
						env_get(env, "SLURM_JOB_PARTITION"),
						env_get(env, "SLURM_JOB_ACCOUNT"),
						env_count(env, "SLURM_JOB_NUM_NODES") };
	facts.allocation.qos = env_get(env, "SLURM_JOB_QOS");
	facts.allocation.policy = policy->hash;
	if (gpu_selection_of_job(env, selection))
		facts.allocation.node_gpus = gpu_selection_count(selection);
	if (parse_number(span_of(env_get(env, "SLURM_JOB_UID")), 0, UINT32_MAX, &uid, NULL) == 0)
		facts.user = policy_identify(policy, (uid_t)uid);
	return facts;
}

/* NULL if nothing was checked. */
static struct gpu_report *check_gpus(const struct prolog_call *call, const struct facts *facts,
				     const struct settings *settings, struct gpu_check check)
{
	const struct gpu_settings gpu = gpu_settings_of(settings);
	struct job_watch watch =
		controller_watch(env_get(call->env, "SLURM_CONF"), facts->job_id, &gpu);
	struct gpu_report *report;

	if (!check.node || !facts->allocation.node_gpus || settings->mode == MODE_OFF ||
	    gpu.check == GPU_OFF)
		return NULL;
	check.settings = &gpu;
	check.networked = gpu_job_spans_nodes(facts);
	check.job_has_ended = controller_job_has_ended;
	check.job = &watch;
	check.level = gpu_site_level(&gpu, &check.selection);
	report = gpu_check_run(&check);
	if (report)
		gpu_check_remember(&check, report);
	return report;
}

/* A fault that does not drain the node is an error in the log all the same. */
static void log_findings(const struct prolog_call *call, const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (finding->remark)
			say(call, true, "%s (%s) [%s]", finding->message, finding->remark,
			    finding->rule->id);
		else
			say(call, finding->would_refuse, "%s [%s]", finding->message,
			    finding->rule->id);
	}
}

/*
 * False if gpu_drain_limit forbids it. A failing prolog drains the node even where the controller
 * can't be told, but only as "Prolog error".
 */
static bool drain(const struct prolog_call *call, const struct facts *facts,
		  const struct settings *settings, const struct finding *fault)
{
	const char *conf = env_get(call->env, "SLURM_CONF"), *node = facts->allocation.node;
	struct error error;
	const enum drain_result result =
		controller_drain(conf, node, fault, gpu_settings_of(settings).drain_limit, &error);

	if (result == DRAIN_WITHHELD)
		return false;
	say(call, true, "draining %s", node);
	if (result == DRAIN_FAILED) {
		say(call, false, "cannot set the node's reason: %s", error.text);
	} else if (facts->job_id) {
		controller_notify(conf, facts->job_id, fault);
		/* Slurm requeues a batch job, which may then run well on other nodes. */
		if (settings->admin_comment)
			controller_comment(conf, facts->job_id,
					   "a node was drained before its start", fault);
	}
	return true;
}

static const char *default_state_dir(void)
{
	struct settings defaults;

	policy_settings(NULL, NULL, &defaults);
	return defaults.state_dir;
}

static void leave_record(const struct prolog_call *call, const struct facts *facts,
			 const struct policy *policy, const struct settings *settings)
{
	struct job_record record = { facts->allocation, (struct gpu_report *)facts->gpus.report,
				     facts->gpus.shared };
	const char *node = facts->allocation.node, *state_dir = settings->state_dir;
	struct error error;

	if (record.report)
		record.log_mark = kernel_log_mark(gpu_settings_of(settings).kernel_log);
	if (!facts->allocation.node_gpus && policy->scope_count < 2)
		job_record_remove(state_dir, node, facts->job_id);
	else if (job_record_write(state_dir, node, facts->job_id, &record, &error) < 0)
		say(call, false, "cannot leave its record: %s", error.text);
	else if (env_get(call->env, "SLURM_SCRIPT_CONTEXT")) /* an epilog will follow */
		job_record_note_place(default_state_dir(), node, state_dir);
}

int prolog_run(const struct prolog_call *call)
{
	struct gpu_check check = { .helper = call->helper };
	struct gpu_report *report;
	struct settings settings;
	struct verdict verdict;
	struct policy policy;
	struct facts facts;
	bool drains;

	if (policy_open(&policy_schema, call->policy, POLICY_TRUSTED, &policy) < 0)
		say(call, false, "running on defaults in warn mode: %s", policy.error.text);
	facts = describe_job(call->env, &policy, &check.selection);
	check.node = facts.allocation.node;
	evaluate_context(&facts, &policy, &settings);
	report =
		gpu_job_is_checkable(call->env) ? check_gpus(call, &facts, &settings, check) : NULL;
	facts.gpus = (struct gpu_facts){ report, check.selection.shared };

	evaluate(&facts, &policy, &verdict);
	if (verdict_refuses(&verdict) &&
	    !drain(call, &facts, &settings, &verdict.findings.items[0])) {
		facts.gpus.drain_withheld = true;
		verdict_free(&verdict);
		evaluate(&facts, &policy, &verdict);
	}
	log_findings(call, &verdict.findings);
	if (verdict.findings.count && report && gpu_report_is_notable(report))
		call->record(&facts, &policy, &verdict);
	if (facts.job_id && !policy_is_off(&policy))
		leave_record(call, &facts, &policy, &settings);
	drains = verdict_refuses(&verdict);

	verdict_free(&verdict);
	free(report);
	policy_close(&policy);
	return drains ? -1 : 0;
}

/* The job's output is closed by now, and Slurm takes no comment on a job that has ended. */
static void recheck_job(const struct prolog_call *call, const struct policy *policy,
			const char *state_dir)
{
	struct facts facts = describe_job(call->env, policy, &(struct gpu_selection){ 0 });
	const char *node = facts.allocation.node;
	struct job_record record;
	struct verdict verdict;

	if (job_record_read(state_dir, node, facts.job_id, &record, NULL) < 0)
		return;
	facts.stage = STAGE_EPILOG;
	facts.allocation = record.allocation;
	facts.allocation.node = node;
	gpu_recheck(call->helper, policy, &facts, &record, &(struct job_record){ 0 }, &verdict);
	if (verdict.findings.count) {
		log_findings(call, &verdict.findings);
		call->record(&facts, policy, &verdict);
	}
	verdict_free(&verdict);
	job_record_free(&record);
}

void epilog_run(const struct prolog_call *call)
{
	const char *node = env_get(call->env, "SLURMD_NODENAME");
	const uint32_t id = (uint32_t)env_count(call->env, "SLURM_JOB_ID");
	struct settings settings;
	struct policy policy;

	if (!id)
		return;
	policy_open(&policy_schema, call->policy, POLICY_TRUSTED, &policy);
	policy_settings(&policy, NULL, &settings);
	if (!policy_is_off(&policy)) {
		recheck_job(call, &policy, settings.state_dir);
		job_record_remove(settings.state_dir, node, id);
		job_record_remove_from_noted(default_state_dir(), node, id);
	}
	policy_close(&policy);
}
