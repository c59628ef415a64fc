/* SPDX-License-Identifier: Apache-2.0 */
#include "node/gpu_check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "node/device/inventory.h"
#include "node/history.h"
#include "node/probe.h"
#include "node/rdma.h"
#include "node/sysfs.h"

/* Tearing down a context can outlast SIGKILL for a while, but not for this long. */
#define STUCK_MS 60000

/* How long after a boot the fabric's daemons may still be starting. */
#define BOOT_GRACE_S ((uint64_t)15 * 60)

/* NVIDIA gives 1 to 3 s for each GPU. */
#define GPU_START_MS 3000

struct progress {
	const struct gpu_check *check;
	struct gpu_report *report;
	struct history history;
	struct probe_round round;
	struct probe *probes;
};

enum gpu_level gpu_site_level(const struct gpu_settings *settings,
			      const struct gpu_selection *selection)
{
	return settings->check == GPU_NCCL && gpu_selection_count(selection) == 1 ? GPU_ACTIVE
										  : settings->check;
}

uint64_t gpu_start_ms(const struct gpu_settings *settings)
{
	return inventory_count(settings) * GPU_START_MS;
}

uint64_t gpu_check_limit_ms(const struct gpu_settings *settings)
{
	return settings->timeout_ms + (settings->timeout_is_auto ? gpu_start_ms(settings) : 0);
}

static struct history history_of(const struct gpu_check *check)
{
	return history_open((struct state){ check->settings->state_dir, check->node });
}

static void start_clock(struct probe_round *round, uint64_t timeout_ms, uint64_t start_ms)
{
	round->timeout_ms = timeout_ms;
	round->start_ms = start_ms;
	round->deadline_us = monotonic_us() + (int64_t)(timeout_ms + start_ms) * 1000;
}

/* Without persistence mode, it was this check that started the GPUs' registration. */
static bool fabric_may_be_starting(const struct progress *progress)
{
	for (size_t i = 0; i < progress->report->count; i++)
		if (progress->report->gpus[i].persistence == GPU_PERSISTENCE_OFF)
			return true;
	return sysfs_number(progress->check->settings->procfs, "uptime") < BOOT_GRACE_S;
}

/* What a sign means here, where more is known than in the probe. */
static enum gpu_symptom interpret(const struct progress *progress, const struct gpu_sign *sign)
{
	if (sign->symptom == GPU_FABRIC_STARTING && sign->repeated &&
	    !fabric_may_be_starting(progress))
		return GPU_FABRIC_DOWN;
	/* A step may see any part of its node's GPUs. */
	if (sign->symptom == GPU_MISSING && progress->check->job_id)
		return GPU_UNRESOLVED;
	return sign->symptom;
}

static void add_sign(struct progress *progress, int gpu, const struct gpu_sign *sign)
{
	struct gpu_report *report = progress->report;
	size_t before = report->sign_count;

	if (sign->symptom == GPU_IN_USE && progress->round.use_expected)
		return;
	/* A moment's slowdown is usual just after a hot job. */
	if (sign->symptom == GPU_SLOWED && !sign->repeated)
		return;
	gpu_report_add(report, gpu, interpret(progress, sign), "%s", sign->detail);
	if (report->sign_count > before)
		report->signs[before].repeated = sign->repeated;
}

/* Another probe would only get stuck behind it. */
static bool is_blocked(struct progress *progress)
{
	uint64_t age_ms;
	pid_t pid = history_find_stuck(&progress->history, &age_ms);
	bool proven;

	if (!pid)
		return false;
	proven = age_ms > STUCK_MS;
	gpu_report_add(progress->report, GPU_WHOLE_NODE, proven ? GPU_PROBE_STUCK : GPU_TIMED_OUT,
		       "an earlier probe, process %d, is still there %" PRIu64 " s after SIGKILL",
		       pid, age_ms / 1000);
	progress->report->signs[0].repeated = proven;
	return true;
}

/* A passive probe, whose report is then the first. */
static void look(struct progress *progress)
{
	progress->round.level = GPU_PASSIVE;
	progress->probes[0].selection = progress->check->selection;
	probe_run(&progress->round, progress->probes, 1);
}

static void run_passive(struct progress *progress)
{
	struct gpu_report *report = progress->report, *seen = &progress->probes[0].report;

	look(progress);
	*report = *seen;
	report->sign_count = 0;
	for (size_t i = 0; i < seen->sign_count; i++)
		add_sign(progress, seen->signs[i].gpu, &seen->signs[i]);
	for (int i = 0; (size_t)i < report->count; i++)
		if (progress->check->selection.shared || gpu_report_find(seen, i, GPU_IN_USE))
			report->gpus[i].active = GPU_SKIPPED;
	if (progress->check->networked)
		rdma_compare(&progress->history, report);
}

static bool concerns(const struct gpu_sign *sign, int gpu)
{
	return sign->gpu == gpu || sign->gpu == GPU_WHOLE_NODE;
}

static bool is_proven_faulty(const struct gpu_report *report, int gpu)
{
	for (size_t i = 0; i < report->sign_count; i++)
		if (concerns(&report->signs[i], gpu) && gpu_sign_proves_fault(&report->signs[i]))
			return true;
	return false;
}

/* GPUs share a driver and a fabric, so one that fails can keep CUDA from starting on any. */
static bool shows_any_fault(const struct gpu_report *report)
{
	for (size_t i = 0; i < report->sign_count; i++)
		if (gpu_symptoms[report->signs[i].symptom].weight == GPU_FAULT)
			return true;
	return report->other_lost;
}

/* An old pass says little about a GPU that has shown anything since. */
static bool is_in_doubt(const struct gpu_report *report, int gpu)
{
	for (const struct gpu_sign *sign = report->signs; sign < report->signs + report->sign_count;
	     sign++)
		if (sign->gpu == gpu && sign->symptom != GPU_IN_USE &&
		    gpu_symptoms[sign->symptom].weight != GPU_ORDINARY)
			return true;
	return shows_any_fault(report);
}

static bool recall(const struct progress *progress, enum gpu_level level, uint32_t job_id, int gpu,
		   bool *had_tma)
{
	const struct pass pass = { level, job_id, progress->report->driver,
				   &progress->report->gpus[gpu] };

	return !progress->check->fresh && !is_in_doubt(progress->report, gpu) &&
	       history_find_pass(&progress->history, &pass,
				 job_id ? UINT64_MAX : progress->check->settings->recheck_ms,
				 had_tma);
}

static bool needs_exercise(struct progress *progress, int position)
{
	struct gpu *gpu = &progress->report->gpus[position];
	uint32_t job_id = progress->check->job_id;
	bool had_tma;

	/* One that the passive check could not read may be in use. */
	if (gpu->active == GPU_SKIPPED || !gpu->uuid[0] || !gpu->cc ||
	    is_proven_faulty(progress->report, position) ||
	    gpu_report_find(progress->report, position, GPU_FABRIC_STARTING))
		return false;
	if (!recall(progress, GPU_ACTIVE, 0, position, &had_tma) &&
	    !(job_id && recall(progress, GPU_ACTIVE, job_id, position, &had_tma)))
		return true;
	gpu->active = GPU_REMEMBERED;
	gpu->tma = had_tma ? GPU_REMEMBERED : GPU_ABSENT;
	return false;
}

static void take_exercise(struct progress *progress, int position, struct gpu_report *seen)
{
	struct gpu *gpu = &progress->report->gpus[position];

	if (seen->count) {
		gpu->active = seen->gpus[0].active;
		gpu->tma = seen->gpus[0].tma;
	}
	for (struct gpu_sign *sign = seen->signs; sign < seen->signs + seen->sign_count; sign++) {
		if (sign->symptom == GPU_FABRIC_DOWN && fabric_may_be_starting(progress))
			sign->repeated = false;
		add_sign(progress, position, sign);
	}
}

static bool could_be_starved(const struct gpu_sign *sign)
{
	return sign->repeated && sign->gpu != GPU_WHOLE_NODE &&
	       (sign->symptom == GPU_KERNEL_HUNG || sign->symptom == GPU_UNKNOWN_ERROR ||
		sign->symptom == GPU_UNAVAILABLE);
}

/* A process that came after the passive check could be the cause, so the GPU must still be idle. */
static void rule_out_latecomers(struct progress *progress)
{
	struct gpu_report *report = progress->report, *seen = &progress->probes[0].report;
	bool looked = false;

	for (struct gpu_sign *sign = report->signs; sign < report->signs + report->sign_count;
	     sign++) {
		if (!could_be_starved(sign))
			continue;
		if (!looked && !progress->round.stuck)
			look(progress);
		looked = true;
		sign->repeated = !progress->round.stuck && seen->count == report->count &&
				 !gpu_report_find(seen, sign->gpu, GPU_IN_USE);
		if (!sign->repeated && sign->symptom == GPU_UNAVAILABLE) {
			sign->symptom = GPU_IN_USE;
			report->gpus[sign->gpu].active = GPU_SKIPPED;
		}
	}
}

static void run_active(struct progress *progress)
{
	int positions[GPU_MAX];
	size_t count = 0;

	for (int i = 0; (size_t)i < progress->report->count; i++)
		if (needs_exercise(progress, i))
			positions[count++] = i;
	if (!count)
		return;
	free(progress->probes);
	progress->probes = calloc(count, sizeof(*progress->probes));
	if (!progress->probes) {
		gpu_report_add(progress->report, GPU_WHOLE_NODE, GPU_PROBE_FAILED, "out of memory");
		return;
	}
	for (size_t i = 0; i < count; i++)
		progress->probes[i].selection.ids = progress->report->gpus[positions[i]].uuid;
	progress->round.level = GPU_ACTIVE;
	probe_run(&progress->round, progress->probes, count);
	for (size_t i = 0; i < count; i++)
		take_exercise(progress, positions[i], &progress->probes[i].report);
	rule_out_latecomers(progress);
}

/* What stands for the collective test without running it, or GPU_PASSED if it has to run. */
static enum gpu_outcome collective_in_advance(const struct progress *progress)
{
	const uint32_t job_id = progress->check->job_id;
	bool remembered = job_id != 0, skipped = false, had_tma;

	for (int i = 0; (size_t)i < progress->report->count; i++) {
		const struct gpu *gpu = &progress->report->gpus[i];

		if (gpu->active == GPU_NOT_RUN || gpu->active == GPU_FAILED)
			return GPU_NOT_RUN;
		remembered = remembered && recall(progress, GPU_NCCL, job_id, i, &had_tma);
		skipped |= gpu->active == GPU_SKIPPED || gpu->instance;
	}
	return remembered ? GPU_REMEMBERED : skipped ? GPU_SKIPPED : GPU_PASSED;
}

static void run_collective(struct progress *progress)
{
	struct gpu_report *report = progress->report, *seen = &progress->probes[0].report;
	struct text uuids = { 0 };

	report->collective = collective_in_advance(progress);
	if (report->collective != GPU_PASSED)
		return;
	for (size_t i = 0; i < report->count; i++) {
		text_separate(&uuids, ",");
		text_add(&uuids, report->gpus[i].uuid);
	}
	progress->round.level = GPU_NCCL;
	progress->round.give_up = progress->check->job_has_ended;
	progress->round.context = progress->check->job;
	progress->probes[0].selection = (struct gpu_selection){ text_string(&uuids) };
	start_clock(&progress->round, progress->check->settings->nccl_timeout_ms, 0);
	probe_run(&progress->round, progress->probes, 1);
	report->collective = seen->collective;
	for (size_t i = 0; i < seen->sign_count; i++)
		add_sign(progress, GPU_WHOLE_NODE, &seen->signs[i]);
	text_free(&uuids);
}

static void run_levels(struct progress *progress)
{
	const struct gpu_settings *settings = progress->check->settings;
	const enum gpu_level level = progress->check->level;
	struct probe_round *round = &progress->round;
	int64_t limit_us;

	start_clock(round, settings->timeout_ms,
		    gpu_check_limit_ms(settings) - settings->timeout_ms);
	limit_us = round->deadline_us;
	if (is_blocked(progress))
		return;
	run_passive(progress);
	/* The GPUs are open now, so the tests get none of the time that was left for that. */
	start_clock(round, settings->timeout_ms, 0);
	if (round->deadline_us > limit_us)
		round->deadline_us = limit_us;
	if (level >= GPU_ACTIVE && !progress->round.stuck)
		run_active(progress);
	if (level >= GPU_NCCL && !progress->round.stuck && progress->probes &&
	    progress->report->count)
		run_collective(progress);
	if (round->deadline_us < limit_us)
		round->deadline_us = limit_us;
	probe_release(round);
	/* A user can hold up a probe that runs as that user, so only the site's own count. */
	if (progress->round.stuck && !progress->check->job_id)
		history_add_stuck(&progress->history, progress->round.stuck);
}

struct gpu_report *gpu_check_run(const struct gpu_check *check)
{
	struct text node = { 0 }, path = { 0 };
	struct progress progress = { check, calloc(1, sizeof(*progress.report)),
				     history_of(check) };
	const char *envp[3] = { NULL };

	/* The name shows whose probe a process is, on a host that runs several nodes. */
	text_printf(&node, "SLURMD_NODENAME=%s", check->node ? check->node : "");
	envp[0] = text_string(&node);
	if (check->library_path) {
		text_printf(&path, "LD_LIBRARY_PATH=%s", check->library_path);
		envp[1] = text_string(&path);
	}
	progress.round =
		(struct probe_round){ check->helper, envp, check->settings,
				      .use_expected = check->job_id || check->selection.shared };
	progress.probes = calloc(1, sizeof(*progress.probes));
	if (progress.report && progress.probes)
		run_levels(&progress);
	else if (progress.report)
		gpu_report_add(progress.report, GPU_WHOLE_NODE, GPU_PROBE_FAILED, "out of memory");
	if (progress.report)
		progress.report->level = check->level;
	free(progress.probes);
	text_free(&node);
	text_free(&path);
	return progress.report;
}

void gpu_check_remember(const struct gpu_check *check, const struct gpu_report *report)
{
	const struct history history = history_of(check);

	if (!check->job_id)
		rdma_remember(&history, report);
	if (shows_any_fault(report))
		history_add_fault(&history);
	for (int i = 0; (size_t)i < report->count; i++) {
		struct pass pass = { GPU_ACTIVE, check->job_id, report->driver, &report->gpus[i] };

		if (is_in_doubt(report, i)) {
			history_drop_pass(&history, &pass);
			continue;
		}
		if (pass.gpu->active == GPU_PASSED)
			history_add_pass(&history, &pass);
		pass.level = GPU_NCCL;
		if (check->job_id && report->collective == GPU_PASSED)
			history_add_pass(&history, &pass);
	}
}
