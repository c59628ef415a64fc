/* SPDX-License-Identifier: Apache-2.0 */
#include "node/failures.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/record.h"
#include "subjects/diagnose/diagnose.h"

/* It is in memory, so a full disk does not matter, and Apptainer passes it on by default. */
#define LOCAL_ROOT "/dev/shm"
#define SUM_OUTPUT_MAX 32768

/* Slurm's cgroups end in job_ID/step_ID/... Without them, only the user is known. */
static bool can_be_of(const struct oom_kill *kill, const struct facts *job, bool is_script)
{
	const char *step = strstr(kill->cgroup, "/step_");
	char own[64];

	if (!step)
		return job->user.known && kill->uid == job->user.uid;
	if (is_script)
		snprintf(own, sizeof(own), "/job_%" PRIu32 "/step_batch", job->job_id);
	else
		snprintf(own, sizeof(own), "/job_%" PRIu32 "/step_%" PRIu32, job->job_id,
			 job->task.step_id);
	step = strstr(kill->cgroup, own);
	return step && (!step[strlen(own)] || step[strlen(own)] == '/');
}

void failures_describe(const struct facts *job, const struct failure *end,
		       const struct kernel_events *kills, struct text *out)
{
	record_write_named(FAILURE_RECORD, failure_fields, end, out);
	for (const struct oom_kill *kill = kills->kills; kill < kills->kills + kills->kill_count;
	     kill++) {
		const struct failure victim = { FAILURE_OOM_KILL, BY_SLURM, end->time_ms, end->node,
						.pid = (unsigned)kill->pid };

		if (kill->pid == end->pid || can_be_of(kill, job, !end->has_rank))
			record_write_named(FAILURE_RECORD, failure_fields, &victim, out);
	}
}

uint64_t failures_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static int lock(const char *records, int how)
{
	return flock(open(records, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), how);
}

void failures_announce_srun(const char *records)
{
	if (records && after_prefix(records, LOCAL_ROOT "/"))
		lock(records, LOCK_SH | LOCK_NB);
}

static int wait_for_lock(const void *records)
{
	return lock(records, LOCK_EX) < 0;
}

void failures_wait_for_srun(const char *records, const struct identity *user)
{
	struct child child = { .work = wait_for_lock,
			       .data = records,
			       .timeout_ms = FAILURES_NODE_DEADLINE_MS,
			       .user = user };

	child_run(&child, 1);
	text_free(&child.output);
}

const char *failures_make_local(struct arena *arena)
{
	const char *prefix =
		arena_printf(arena, LOCAL_ROOT "/trainrig-%d-%" PRId64, getpid(), monotonic_us());

	return mkdir(arena_printf(arena, "%s" DIAGNOSE_FAILURES, prefix), 0700) == 0 ? prefix
										     : NULL;
}

bool failures_remove_if_empty(const char *directory)
{
	return rmdir(directory) == 0 || errno == ENOENT;
}

void failures_leave(const char *helper, const struct identity *user, const char *records,
		    const char *first, const char *then, struct error *error)
{
	const char *const argv[] = { helper, FAILURES_LEAVE_COMMAND, records, first, then, NULL };
	struct child child = { argv, .timeout_ms = FAILURES_NODE_DEADLINE_MS,
			       .output_max = SUM_OUTPUT_MAX, .user = user };

	child_run(&child, 1);
	if (child.output.length)
		error_set(error, "%s", text_string(&child.output));
	else if (!child_succeeded(&child))
		error_set(error, "%s" DIAGNOSE_FAILURES " (the attempt %s)", then ? then : first,
			  child_describe(&child).text);
	text_free(&child.output);
}

void failures_sum_up(const struct failures_call *call, struct text *out)
{
	enum { FIXED_ARGUMENTS = 4 };
	char since[24];
	const char *argv[FIXED_ARGUMENTS + FAILURES_PREFIXES_MAX + 1] = {
		call->helper, FAILURES_COMMAND, call->policy ? call->policy : "", since
	};
	struct child child = { argv, .timeout_ms = call->deadline_ms, .output_max = SUM_OUTPUT_MAX,
			       .user = call->user };

	snprintf(since, sizeof(since), "%lld", (long long)call->began);
	memcpy(argv + FIXED_ARGUMENTS, call->prefixes, call->count * sizeof(*argv));
	child_run(&child, 1);
	if (child.output.length)
		text_add(out, text_string(&child.output));
	else if (!child_succeeded(&child))
		text_printf(out, "trainrig: no diagnosis: %s %s\n", call->helper,
			    child_describe(&child).text);
	text_free(&child.output);
}
