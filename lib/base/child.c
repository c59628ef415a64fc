/* SPDX-License-Identifier: Apache-2.0 */
#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_DEFAULT ((size_t)1 << 20)
#define KILL_GRACE_US 250000
#define NAP_MIN_US 50
#define NAP_MAX_US 20000

void child_close_from(int first)
{
#ifdef SYS_close_range
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
#endif
	for (int fd = first, last = getdtablesize(); fd < last && fd < 65536; fd++)
		close(fd);
}

/* It never raises a limit that is lower already. */
static void limit_memory(size_t bytes)
{
	struct rlimit limit;

	if (bytes && getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > bytes)
		setrlimit(RLIMIT_DATA, &(struct rlimit){ bytes, bytes });
}

/* After fork() in a program with threads: only async-signal-safe calls. Returns on failure. */
static void become(const struct child *child, pid_t parent)
{
	static const char *const empty[] = { NULL };
	const struct identity *user =
		child->user && child->user->uid != geteuid() ? child->user : NULL;
	const uid_t uid = user ? user->uid : geteuid();
	const gid_t gid = user ? user->gid : getegid();
	sigset_t none;
	int null;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setpgid(0, 0);
	if (user && setgroups(user->group_count, user->groups) < 0)
		return;
	if (setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
		return;
	/* Changing ids clears the death signal, so it is set after them. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		return;
	if ((null = open("/dev/null", O_RDWR)) < 0 || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(null, STDERR_FILENO) < 0)
		return;
	child_close_from(STDERR_FILENO + 1);
	limit_memory(child->memory_max);
	if (!child->argv)
		_exit(child->work(child->data));
	execve(child->argv[0], (char *const *)child->argv,
	       (char *const *)(child->envp ? child->envp : empty));
}

/* A pipe that avoids descriptors 0 to 2, which are free if the caller runs with them closed. */
static int open_pipe(int ends[static 2])
{
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	for (int i = 0; i < 2; i++) {
		int low = ends[i];

		if (low <= STDERR_FILENO) {
			ends[i] = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
			close(low);
		}
	}
	return 0;
}

/* The exit status of a child that could not exec. It has written its errno as its whole output. */
#define EXEC_FAILED 127

static void start(struct child *child)
{
	pid_t parent = getpid();
	int ends[2];

	child->end = CHILD_NOT_STARTED;
	child->fd = -1;
	child->pid = 0;
	if ((child->argv && access(child->argv[0], X_OK) < 0) || open_pipe(ends) < 0) {
		child->code = errno;
		return;
	}
	child->pid = fork();
	if (child->pid == 0) {
		if (dup2(ends[1], STDOUT_FILENO) >= 0)
			become(child, parent);
		_exit(write(STDOUT_FILENO, &errno, sizeof(errno)) < 0 ? EXIT_FAILURE : EXEC_FAILED);
	}
	child->code = errno;
	close(ends[1]);
	if (child->pid < 0) {
		child->pid = 0;
		close(ends[0]);
		return;
	}
	child->fd = ends[0];
	fcntl(child->fd, F_SETFL, O_NONBLOCK);
	child->end = CHILD_EXITED;
	child->code = -1;
}

static void close_output(struct child *child)
{
	if (child->fd >= 0)
		close(child->fd);
	child->fd = -1;
}

static void stop(struct child *child, enum child_end why)
{
	child->end = why;
	close_output(child);
	if (child->pid && kill(-child->pid, SIGKILL) < 0)
		kill(child->pid, SIGKILL);
}

static void drain(struct child *child)
{
	size_t limit = child->output_max ? child->output_max : OUTPUT_DEFAULT;
	char block[8192];

	while (child->fd >= 0) {
		ssize_t got = read(child->fd, block, sizeof(block));

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		if (got <= 0)
			close_output(child);
		else if (child->output.length + (size_t)got > limit)
			stop(child, CHILD_OVERFLOWED);
		else
			text_append(&child->output, block, (size_t)got);
	}
}

static void reap(struct child *child)
{
	int status = 0;
	pid_t got = waitpid(child->pid, &status, WNOHANG);

	if (got == 0 || (got < 0 && errno == EINTR))
		return;
	child->pid = 0;
	drain(child);
	close_output(child);
	if (got < 0 || child->end != CHILD_EXITED)
		return;
	child->end = WIFSIGNALED(status) ? CHILD_SIGNALED : CHILD_EXITED;
	child->code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
	if (child->code == EXEC_FAILED && child->output.length == sizeof(int)) {
		child->end = CHILD_NOT_STARTED;
		memcpy(&child->code, child->output.data, sizeof(int));
		text_free(&child->output);
	}
}

/* Moves one child on. Returns true while it is worth waiting for. */
static bool tend(struct child *child, int64_t elapsed_us)
{
	int64_t late_us = elapsed_us - (int64_t)child->timeout_ms * 1000;

	if (!child->pid || child->unkillable)
		return false;
	drain(child);
	reap(child);
	if (child->lingers && child->fd < 0 && child->end == CHILD_EXITED)
		return false;
	if (child->pid && child->end == CHILD_EXITED && child->give_up &&
	    child->give_up(child->context))
		child->timeout_ms = (uint64_t)elapsed_us / 1000;
	else if (child->pid && late_us >= 0 && child->end == CHILD_EXITED)
		stop(child, CHILD_TIMED_OUT);
	else if (child->pid && late_us >= KILL_GRACE_US)
		child->unkillable = true;
	return child->pid && !child->unkillable;
}

static void wait_for(struct child *children, size_t count, int64_t began)
{
	struct pollfd *watched = calloc(count ? count : 1, sizeof(*watched));
	long nap_us = NAP_MIN_US;

	for (;;) {
		struct timespec nap = { .tv_nsec = nap_us * 1000 };
		bool waiting = false;

		for (size_t i = 0; i < count; i++) {
			waiting |= tend(&children[i], monotonic_us() - began);
			if (watched)
				watched[i] = (struct pollfd){ children[i].fd, POLLIN, 0 };
		}
		if (!waiting)
			break;
		/* An exit follows the end of the output closely, but can't be polled for. */
		if (ppoll(watched, watched ? count : 0, &nap, NULL) > 0)
			nap_us = NAP_MIN_US;
		else if (nap_us < NAP_MAX_US)
			nap_us *= 2;
	}
	free(watched);
}

void child_run(struct child *children, size_t count)
{
	const int64_t began = monotonic_us();

	for (size_t i = 0; i < count; i++)
		start(&children[i]);
	wait_for(children, count, began);
}

void child_finish(struct child *child, uint64_t timeout_ms)
{
	if (child->pid)
		reap(child);
	if (child->pid)
		kill(-child->pid, SIGKILL);
	child->lingers = false;
	child->timeout_ms = timeout_ms;
	wait_for(child, 1, monotonic_us());
}

bool child_succeeded(const struct child *child)
{
	return child->end == CHILD_EXITED && child->code <= 0 && !child->output.failed;
}

struct quoted child_describe(const struct child *child)
{
	struct quoted out;
	const size_t size = sizeof(out.text);

	if (child->end == CHILD_NOT_STARTED)
		snprintf(out.text, size, "could not start: %s", strerror(child->code));
	else if (child->end == CHILD_TIMED_OUT)
		snprintf(out.text, size, "did not finish within %" PRIu64 " ms", child->timeout_ms);
	else if (child->end == CHILD_OVERFLOWED)
		snprintf(out.text, size, "wrote too much output");
	else if (child->end == CHILD_SIGNALED)
		snprintf(out.text, size, "was killed by signal %d", child->code);
	else
		snprintf(out.text, size, "exited with status %d", child->code);
	return out;
}
