/* SPDX-License-Identifier: Apache-2.0 */
#include "node/probe.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct attempt {
	struct probe *probe;
	const char *argv[PROBE_ARGUMENTS + 2];
	char timeout[24];
};

static const char *or_empty(const char *string)
{
	return string ? string : "";
}

static uint64_t time_left_ms(const struct probe_round *round)
{
	int64_t left_us = round->deadline_us - monotonic_us();

	return left_us > 0 ? (uint64_t)left_us / 1000 : 0;
}

static struct child prepare(const struct probe_round *round, struct attempt *attempt)
{
	const struct gpu_selection *selection = &attempt->probe->selection;
	const bool lingers = round->level == GPU_PASSIVE && !round->holder.pid;
	const char **argv = attempt->argv + 1;

	snprintf(attempt->timeout, sizeof(attempt->timeout), "%" PRIu64, round->timeout_ms);
	attempt->argv[0] = round->helper;
	argv[0] = PROBE_COMMAND;
	argv[PROBE_LEVEL] = gpu_level_names[round->level];
	argv[PROBE_IDS] = selection->ids;
	argv[PROBE_BY_GRES] = selection->by_gres ? "yes" : "no";
	argv[PROBE_SHARED] = selection->shared ? "yes" : "no";
	argv[PROBE_TIMEOUT_MS] = attempt->timeout;
	argv[PROBE_MANAGEMENT_LIBRARY] = or_empty(round->settings->nvml_library);
	argv[PROBE_COMPUTE_LIBRARY] = or_empty(round->settings->cuda_library);
	argv[PROBE_COLLECTIVE_LIBRARY] = or_empty(round->settings->nccl_library);
	argv[PROBE_SYSFS] = round->settings->sysfs;
	argv[PROBE_PROCFS] = round->settings->procfs;
	argv[PROBE_LINGER] = lingers ? "yes" : "no";
	return (struct child){ attempt->argv,
			       round->envp,
			       time_left_ms(round),
			       .give_up = round->give_up,
			       .context = round->context,
			       .lingers = lingers };
}

/* A whole report counts even if the process then hung or crashed on its way out. */
static void collect(struct probe_round *round, struct child *child, struct gpu_report *report)
{
	const char *level = gpu_level_names[round->level];
	const bool is_whole =
		gpu_report_parse(span_of(text_string(&child->output)), report, NULL) == 0;

	text_free(&child->output);
	if (child->lingers && child->pid && !child->unkillable) {
		if (is_whole)
			round->holder = *child;
		else
			child_finish(child, time_left_ms(round));
	}
	if (child->unkillable)
		round->stuck = child->pid;
	if (is_whole)
		return;
	memset(report, 0, sizeof(*report));
	if (child->end == CHILD_TIMED_OUT)
		gpu_report_add(report, GPU_WHOLE_NODE, GPU_TIMED_OUT,
			       "the %s probe did not finish within the limit of %" PRIu64 " ms%s",
			       level, round->timeout_ms + round->start_ms,
			       child->unkillable ? ", and could not be killed" : "");
	else
		gpu_report_add(report, GPU_WHOLE_NODE, GPU_PROBE_FAILED, "the %s probe %s", level,
			       child_succeeded(child) ? "gave no report"
						      : child_describe(child).text);
}

/* Returns whether to try again, and raises *GRACE to the longest wait that a sign calls for. */
static bool wants_retry(const struct probe_round *round, const struct gpu_report *report,
			unsigned *grace)
{
	bool wanted = false;

	for (size_t i = 0; i < report->sign_count; i++) {
		enum gpu_symptom symptom = report->signs[i].symptom;

		if (!gpu_symptoms[symptom].retried ||
		    (symptom == GPU_IN_USE && round->use_expected))
			continue;
		wanted = true;
		if (gpu_symptoms[symptom].grace > *grace)
			*grace = gpu_symptoms[symptom].grace;
	}
	return wanted;
}

/* A probe that died or timed out left only the sign that collect() gave it. */
static bool has_answered(const struct gpu_report *report)
{
	return !gpu_report_find(report, GPU_WHOLE_NODE, GPU_TIMED_OUT) &&
	       !gpu_report_find(report, GPU_WHOLE_NODE, GPU_PROBE_FAILED);
}

static bool is_same_gpu(const struct gpu_report *a, const struct gpu_report *b, int gpu)
{
	return gpu == GPU_WHOLE_NODE || ((size_t)gpu < a->count && (size_t)gpu < b->count &&
					 a->gpus[gpu].index == b->gpus[gpu].index &&
					 a->gpus[gpu].instance == b->gpus[gpu].instance);
}

/* What clears after a wait was only starting or ending, and is not worth a word. */
static bool is_worth_keeping(const struct gpu_sign *sign)
{
	const struct gpu_symptom_row *row = &gpu_symptoms[sign->symptom];

	return !row->grace && (row->weight == GPU_FAULT || sign->symptom == GPU_TMA_FAILED);
}

static void combine(struct gpu_report *first, struct gpu_report *second)
{
	if (!has_answered(second)) {
		gpu_report_add(first, GPU_WHOLE_NODE, second->signs[0].symptom, "%s",
			       second->signs[0].detail);
		return;
	}
	for (struct gpu_sign *sign = second->signs; sign < second->signs + second->sign_count;
	     sign++)
		sign->repeated = is_same_gpu(first, second, sign->gpu) &&
				 gpu_report_find(first, sign->gpu, sign->symptom);
	for (const struct gpu_sign *sign = first->signs; sign < first->signs + first->sign_count;
	     sign++)
		if (is_worth_keeping(sign) && is_same_gpu(first, second, sign->gpu))
			gpu_report_add(second, sign->gpu, sign->symptom, "%s", sign->detail);
	*first = *second;
}

static void pause_ms(uint64_t ms)
{
	struct timespec left = { (time_t)(ms / 1000), (long)(ms % 1000) * 1000000 };

	while (nanosleep(&left, &left) < 0 && errno == EINTR)
		continue;
}

struct work {
	struct gpu_report second;
	struct attempt attempts[GPU_MAX];
	struct child children[GPU_MAX];
};

static void run_attempts(struct probe_round *round, struct work *work, size_t count, bool is_retry)
{
	for (size_t i = 0; i < count; i++)
		work->children[i] = prepare(round, &work->attempts[i]);
	child_run(work->children, count);
	for (size_t i = 0; i < count; i++) {
		struct gpu_report *report = &work->attempts[i].probe->report;

		collect(round, &work->children[i], is_retry ? &work->second : report);
		if (is_retry)
			combine(report, &work->second);
	}
}

void probe_run(struct probe_round *round, struct probe *probes, size_t count)
{
	struct work *work = calloc(1, sizeof(*work));
	size_t retries = 0;
	unsigned grace = 0;
	uint64_t wait_ms;

	for (size_t i = 0; i < count; i++) {
		if (work)
			work->attempts[i].probe = &probes[i];
		else
			gpu_report_add(&probes[i].report, GPU_WHOLE_NODE, GPU_PROBE_FAILED,
				       "out of memory");
	}
	if (!work)
		return;
	run_attempts(round, work, count, false);
	for (size_t i = 0; i < count; i++)
		if (wants_retry(round, &probes[i].report, &grace))
			work->attempts[retries++].probe = &probes[i];
	wait_ms = round->timeout_ms * grace / 100;
	if (retries && !round->stuck && time_left_ms(round) > wait_ms) {
		pause_ms(wait_ms);
		run_attempts(round, work, retries, true);
	}
	free(work);
}

void probe_release(struct probe_round *round)
{
	if (!round->holder.pid)
		return;
	child_finish(&round->holder, time_left_ms(round));
	if (round->holder.unkillable && !round->stuck)
		round->stuck = round->holder.pid;
}
