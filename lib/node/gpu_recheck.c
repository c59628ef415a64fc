/* SPDX-License-Identifier: Apache-2.0 */
#include "node/gpu_recheck.h"

#include <stdlib.h>

#include "node/gpu_check.h"
#include "node/history.h"
#include "node/kernel_log.h"

/* Slurm reports no other task's end, and frees no node, while this waits for a broken driver. */
#define PROBE_MAX_MS 5000

static uint64_t limit_ms(const struct gpu_settings *settings, const struct gpu_report *before)
{
	const uint64_t site_ms = gpu_check_limit_ms(settings);
	uint64_t ms = PROBE_MAX_MS;

	for (size_t i = 0; i < before->count; i++)
		if (before->gpus[i].persistence == GPU_PERSISTENCE_OFF)
			ms = PROBE_MAX_MS + gpu_start_ms(settings);
	return ms < site_ms ? ms : site_ms;
}

/* NULL if the job's GPUs have no names to be found by. */
static struct gpu_report *read_again(const char *helper, struct gpu_settings settings,
				     const struct facts *job, const struct job_record *start)
{
	struct gpu_check check = { &settings, helper, job->allocation.node, .level = GPU_PASSIVE,
				   .job_id = job->job_id };
	struct gpu_report *report = NULL;
	struct text uuids = { 0 };

	for (size_t i = 0; i < start->report->count; i++) {
		if (start->report->gpus[i].uuid[0]) {
			text_separate(&uuids, ",");
			text_add(&uuids, start->report->gpus[i].uuid);
		}
	}
	settings.timeout_ms = limit_ms(&settings, start->report);
	settings.timeout_is_auto = false;
	check.selection = (struct gpu_selection){ text_string(&uuids), true, start->shared };
	if (uuids.length)
		report = gpu_check_run(&check);
	text_free(&uuids);
	return report;
}

/* Later steps take their verdict from the record too, so it keeps the prolog's results. */
static void advance_baseline(struct gpu_report *before, const struct gpu_report *now)
{
	for (int was = 0; (size_t)was < before->count; was++) {
		for (int is = 0; (size_t)is < now->count; is++) {
			if (!streq(before->gpus[was].uuid, now->gpus[is].uuid))
				continue;
			before->gpus[was].ecc_errors = now->gpus[is].ecc_errors;
			before->gpus[was].slowed_ms = now->gpus[is].slowed_ms;
			/* Without `repeated`, so that the job keeps its first verdict. */
			for (size_t i = 0; i < now->sign_count; i++)
				if (now->signs[i].gpu == is &&
				    gpu_sign_proves_fault(&now->signs[i]))
					gpu_report_add(before, was, now->signs[i].symptom, "%s",
						       now->signs[i].detail);
		}
	}
	if (now->port_count) {
		memcpy(before->ports, now->ports, sizeof(before->ports));
		before->port_count = now->port_count;
	}
}

void gpu_recheck(const char *helper, const struct policy *policy, const struct facts *job,
		 const struct job_record *recorded, const struct job_record *own,
		 struct verdict *verdict)
{
	/* Where the prolog could not tell which GPUs are the job's, the step has found them. */
	const bool prolog_knew = recorded->report && recorded->report->count;
	const struct job_record *start = prolog_knew || !own->report ? recorded : own;
	const uint64_t mark = recorded->report ? recorded->log_mark : own->log_mark;
	struct kernel_events kernel = { 0 };
	struct job_record next = *recorded;
	struct facts facts = *job;
	struct settings settings;
	struct gpu_settings gpu;
	struct gpu_report *now;

	*verdict = (struct verdict){ 0 };
	evaluate_context(job, policy, &settings);
	gpu = gpu_settings_of(&settings);
	if (!start->report || settings.mode == MODE_OFF || gpu.check == GPU_OFF)
		return;
	now = read_again(helper, gpu, job, start);
	/* After the probe, whose calls may be what makes the driver notice a lost GPU. */
	next.log_mark = kernel_log_read(gpu.kernel_log, mark, &kernel);
	facts.gpus = (struct gpu_facts){ now, start->shared };
	facts.exit_facts = (struct exit_facts){ start->report, &kernel };
	evaluate(&facts, policy, verdict);

	if (verdict->findings.count) {
		const struct history history =
			history_open((struct state){ gpu.state_dir, job->allocation.node });

		history_add_fault(&history);
		if (now && prolog_knew)
			advance_baseline(next.report, now);
		if (recorded->report)
			job_record_write(gpu.state_dir, job->allocation.node, job->job_id, &next,
					 NULL);
	}
	free(now);
}
