/* SPDX-License-Identifier: Apache-2.0 */
/* In slurmstepd, as root, when a task has ended. One that succeeded costs a single question. */
#include <sys/wait.h>

#include "base/record.h"
#include "node/failures.h"
#include "node/gpu_recheck.h"
#include "node/kernel_log.h"
#include "plugin/plugin.h"
#include "plugin/stepd.h"
#include "report/log.h"
#include "report/print.h"

static struct failure describe_end(spank_t spank, const struct stepd *step, int status)
{
	struct failure end = { WIFSIGNALED(status) ? FAILURE_SIGNAL : FAILURE_STATUS, BY_SLURM,
			       .node = step->job.allocation.node, .has_rank = !step->is_script };

	end.time_ms = failures_now_ms();
	end.number = (unsigned)(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	spank_get_item(spank, S_TASK_ID, &end.local_task);
	spank_get_item(spank, S_TASK_GLOBAL_ID, &end.rank);
	spank_get_item(spank, S_TASK_PID, &end.pid);
	spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &end.world);
	return end;
}

static bool find_user(spank_t spank, struct identity *out)
{
	int count = 0;

	if (spank_get_item(spank, S_JOB_UID, &out->uid) != ESPANK_SUCCESS ||
	    spank_get_item(spank, S_JOB_GID, &out->gid) != ESPANK_SUCCESS)
		return false;
	if (spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &out->groups, &count) == ESPANK_SUCCESS)
		out->group_count = (size_t)count;
	return true;
}

/* The call that sums up, and then removes, the records that this node can reach. */
static struct failures_call call_of(const struct plugin_args *args, const struct stepd *step,
				    const struct identity *user)
{
	struct failures_call call = { args->helper, args->policy, step->began, user,
				      .deadline_ms = FAILURES_NODE_DEADLINE_MS };

	if (step->is_script && !step->unshared.text[0])
		call.prefixes[call.count++] = step->shared_prefix;
	if (step->local_prefix)
		call.prefixes[call.count++] = step->local_prefix;
	return call;
}

/* Records of a step's tasks go on to the directory in which srun looks for them. */
static void leave_records(spank_t spank, const struct plugin_args *args, struct stepd *step,
			  const struct text *records)
{
	const bool is_for_srun = !step->is_script && !step->unshared.text[0];
	const char *first = step->local_prefix, *then = is_for_srun ? step->shared_prefix : NULL;
	struct identity user = { 0 };

	if (!first && !step->unshared.text[0]) {
		first = step->shared_prefix;
		then = NULL;
	}
	step->has_failure = true;
	if (first && find_user(spank, &user))
		failures_leave(args->helper, &user, text_string(records), first, then,
			       &step->unshared);
}

static void note_end(spank_t spank, const struct plugin_args *args, struct stepd *step, int status)
{
	const struct failure end = describe_end(spank, step, status);
	struct kernel_events kernel = { 0 };
	struct text records = { 0 };
	struct identity user = { 0 };

	if (!status) {
		record_write_named(FAILURE_RECORD, failure_fields, &end, &step->successes);
		return;
	}
	if (watch_describe(&end, &records) && step->is_script && find_user(spank, &user))
		failures_wait_for_srun(step->job.task.records, &user);
	kernel_log_read(step->kernel_log, step->log_mark, &kernel);
	failures_describe(&step->job, &end, &kernel, &records);
	leave_records(spank, args, step, &records);
	text_free(&records);
}

/* A task may succeed though its training has crashed, which then has left a record. */
static void finish_node(spank_t spank, const struct plugin_args *args, struct stepd *step)
{
	watch_stop();
	if (step->successes.length && step->local_prefix &&
	    !failures_remove_if_empty(step->job.task.records))
		leave_records(spank, args, step, &step->successes);
}

/* srun sums up for its own step. But nobody would for a script, or for records that it can't see.
 */
static void sum_up_here(spank_t spank, const struct plugin_args *args, const struct stepd *step)
{
	struct identity user = { 0 };
	const struct failures_call call = call_of(args, step, &user);
	struct text message = { 0 }, found = { 0 };

	if (call.count && find_user(spank, &user))
		failures_sum_up(&call, &found);
	if (step->unshared.text[0] && (!call.count || (found.length && !step->is_script))) {
		text_add(&message, "trainrig: cannot write ");
		text_add_printable(&message, step->unshared.text);
		if (call.count)
			text_printf(&message, ", so what follows covers only the ranks on %s\n",
				    step->job.allocation.node);
		else
			text_add(&message, ", so there is no diagnosis\n");
	}
	text_add(&message, text_string(&found));
	step_say(&message);
	text_free(&message);
	text_free(&found);
}

void step_remove_records(spank_t spank, const struct plugin_args *args)
{
	const struct stepd *step = &this_step;
	struct identity user = { 0 };
	struct failures_call call = call_of(args, step, &user);
	struct text unused = { 0 };

	if (!step->shared_prefix)
		return;
	if (step->local_prefix && failures_remove_if_empty(step->job.task.records))
		call.count--;
	if (step->is_script && step->has_failure) /* summing up has removed them */
		return;
	if (call.count && find_user(spank, &user))
		failures_sum_up(&call, &unused);
	text_free(&unused);
}

/* The record is read afresh, since another step of the job may have moved it on. */
static void look_at_node(const struct plugin_args *args, const struct stepd *step)
{
	struct job_record record = { 0 };
	struct job_record own = { .report = step->own_report,
				  .shared = step->job.gpus.shared,
				  .log_mark = step->log_mark };
	/* This runs as root, so it takes none of the job's options, request or environment. */
	const struct facts job = { STAGE_EXIT,
				   step->job.job_id,
				   .user = step->job.user,
				   .request.allocated_nodes = step->job.request.allocated_nodes,
				   .request.heterogeneous = step->job.request.heterogeneous,
				   .allocation = step->job.allocation };
	struct text message = { 0 };
	struct settings settings;
	struct verdict verdict;

	policy_settings(&step->policy, NULL, &settings);
	if (step->record.report)
		job_record_read(settings.state_dir, job.allocation.node, job.job_id, &record, NULL);
	gpu_recheck(args->helper, &step->policy, &job, &record, &own, &verdict);
	if (print_unseen(&verdict, &(struct audience){ 0 }, &message))
		decision_log_now(&job, &step->policy, &verdict);
	step_say(&message);
	text_free(&message);
	verdict_free(&verdict);
	job_record_free(&record);
}

void task_end(spank_t spank, const struct plugin_args *args)
{
	struct stepd *step = &this_step;
	uint32_t task_count = 0;
	int status = 0;

	if (!step->judged || step->refused)
		return;
	spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
	spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &task_count);
	if (step->shared_prefix)
		note_end(spank, args, step, status);
	if (++step->tasks_ended >= task_count)
		finish_node(spank, args, step);
	if (step->tasks_ended >= task_count && step->has_failure &&
	    (step->is_script || step->unshared.text[0]))
		sum_up_here(spank, args, step);
	if (status && !step->looked_back && (step->record.report || step->own_report))
		look_at_node(args, step);
	step->looked_back |= status != 0;
}
