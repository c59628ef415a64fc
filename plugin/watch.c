/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Starts and ends the step's watcher. The node's first task forks it, so it runs as the user and
 * inside the job's limits, Slurm suspends and kills it with the step, and it needs no file that a
 * container could hide.
 */
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/child.h"
#include "base/record.h"
#include "node/failures.h"
#include "node/gpu_recheck.h"
#include "node/kernel_log.h"
#include "plugin/stepd.h"
#include "report/print.h"
#include "subjects/profile/profile.h"
#include "watch/watcher.h"

/* Slurm reports no task's end while slurmstepd waits, and the user can stop the watcher. */
#define PATIENCE_MS 300
#define STACK_SIZE (2 << 20)

static struct watcher_config config;
static struct facts job;
static struct job_record baseline; /* the job's GPUs at its start, or else at the step's */
static const char *helper;
static int control = -1; /* slurmstepd's end */
static bool has_listener, has_told_ranks;

void watch_prepare(spank_t spank, const struct plugin_args *args, const struct context *context)
{
	struct stepd *step = &this_step;
	const uint32_t step_id = step->job.task.step_id;
	struct arena *arena = &step->job.script.arena;
	int ends[2];

	if (!step->local_prefix)
		return;
	helper = args->helper;
	config = (struct watcher_config){ &job,
					  &step->policy,
					  diagnose_stall_limit(context),
					  1,
					  profile_is_denied(context->settings),
					  step->unshared.text[0] ? NULL : step->shared_prefix,
					  step->local_prefix };
	if (!step->is_script) {
		spank_get_item(spank, S_JOB_NNODES, &config.nodes);
		config.cancel_id =
			arena_printf(arena, "%" PRIu32 ".%" PRIu32, step->job.job_id, step_id);
	} else if (step_id == SLURM_BATCH_SCRIPT) {
		config.cancel_id = arena_printf(arena, "%" PRIu32, step->job.job_id);
	}
	config.listener = watcher_listen(step->job.task.records);
	if (config.listener < 0)
		return;
	config.last_seen = mmap(NULL, sizeof(struct last_seen), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (config.last_seen == MAP_FAILED ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		close(config.listener);
		return;
	}
	control = ends[0];
	config.control = ends[1];
	has_listener = true;
}

/* slurmstepd marks the kernel's log only after it has forked the task that this is a copy of. */
static void find_baseline(void)
{
	const struct stepd *step = &this_step;

	baseline = step->record;
	if (!step->own_report || (baseline.report && baseline.report->count))
		return;
	if (!baseline.report && step->kernel_log)
		baseline.log_mark = kernel_log_mark(step->kernel_log);
	baseline.report = step->own_report;
	baseline.shared = step->job.gpus.shared;
}

/* A task may be confined to some of the job's GPUs, and would then take the others for lost. */
static void look_at_node(struct text *out)
{
	const struct stepd *step = &this_step;
	struct span rest = span_of(env_get(step->job.env, "CUDA_VISIBLE_DEVICES")), item;
	struct verdict verdict;
	size_t visible = 0;

	while (span_next(&rest, ',', &item))
		visible++;
	if (!baseline.report || visible < baseline.report->count || access(helper, X_OK) < 0)
		return;
	/* Only root can advance the prolog's record, so it is given as the step's own. */
	gpu_recheck(helper, &step->policy, &job, &(struct job_record){ 0 }, &baseline, &verdict);
	print_verdict(&verdict, out);
	verdict_free(&verdict);
}

static void note_cancellation(int number, siginfo_t *info, void *unused)
{
	(void)number, (void)unused;
	if (info->si_pid != getppid() || config.last_seen->is_cancelled)
		return;
	config.last_seen->cancelled_ms = failures_now_ms();
	config.last_seen->is_cancelled = true;
}

static int become_watcher(void *unused)
{
	const struct sigaction on_term = { .sa_sigaction = note_cancellation,
					   .sa_flags = SA_SIGINFO | SA_RESTART };
	const int kept[] = { config.listener, config.control };
	sigset_t none;

	(void)unused;
	/* It has a copy of slurmstepd's memory, which the user must not be able to read. */
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NAME, "trainrig-watch");
	setsid();
	/* --signal and scancel reach every process of a step. */
	for (int number = 1; number < NSIG; number++)
		if (number != SIGCHLD && number != SIGSEGV && number != SIGBUS)
			signal(number, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigaction(SIGTERM, &on_term, NULL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	/* The task's input and output must end when the task does. */
	config.listener = dup2(kept[0], STDIN_FILENO);
	config.control = dup2(kept[1], STDOUT_FILENO);
	child_close_from(STDERR_FILENO + 1);
	find_baseline();
	watcher_run(&config);
	_exit(EXIT_SUCCESS);
}

void watch_start(spank_t spank)
{
	const struct stepd *step = &this_step;
	int task = -1, dumpable;
	char *stack;

	spank_get_item(spank, S_TASK_ID, &task);
	if (!has_listener || task != 0)
		return;
	job = (struct facts){ STAGE_EXIT, step->job.job_id, .user = step->job.user,
			      .allocation = step->job.allocation };
	this_step.job.env = step_env(spank);
	config.slurm_conf = getenv("SLURM_CONF");
	config.path = env_get(step->job.env, "PATH");
	config.look_at_node = look_at_node;
	stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (stack == MAP_FAILED)
		return;
	/* As the task's own child, it would be found by the script's wait(). */
	dumpable = prctl(PR_GET_DUMPABLE);
	prctl(PR_SET_DUMPABLE, 0);
	clone(become_watcher, stack + STACK_SIZE, CLONE_PARENT | SIGCHLD, NULL);
	prctl(PR_SET_DUMPABLE, dumpable == 1);
}

void watch_hand_over(void)
{
	if (!has_listener)
		return;
	close(config.listener);
	close(config.control);
	has_listener = false;
}

static void wait_for_watcher(void)
{
	char byte;

	if (poll(&(struct pollfd){ control, POLLIN }, 1, PATIENCE_MS) > 0)
		recv(control, &byte, 1, MSG_DONTWAIT);
}

bool watch_describe(const struct failure *end, struct text *records)
{
	const struct last_seen *last = config.last_seen;

	if (control < 0 || has_told_ranks)
		return false;
	has_told_ranks = true;
	/* Once it has answered, it has also handled a SIGTERM that came with the task's. */
	if (send(control, "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1)
		wait_for_watcher();
	if (last->is_cancelled)
		record_write_named(FAILURE_RECORD, failure_fields,
				   &(struct failure){ FAILURE_CANCEL, BY_SLURM, last->cancelled_ms,
						      end->node },
				   records);
	text_append(records, last->records, strnlen(last->records, sizeof(last->records)));
	text_add(records, "\n");
	return last->is_cancelled;
}

void watch_stop(void)
{
	watch_hand_over();
	if (control < 0)
		return;
	/* Slurm sleeps for a second if it finds a process left in the step's cgroup. */
	shutdown(control, SHUT_WR);
	wait_for_watcher();
	close(control);
	control = -1;
	munmap(config.last_seen, sizeof(struct last_seen));
	has_told_ranks = false;
}
