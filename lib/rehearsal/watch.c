/* SPDX-License-Identifier: Apache-2.0 */
/* The sandbox's init. It opens all that it needs at the start, since the view may hang later. */
#include "rehearsal/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parse.h"

#define TICK_MS 10
#define COUNT_EVERY_US 50000
#define THREADS_MAX 2048
#define TAIL_BYTES 2048
#define OUTPUT_MAX ((size_t)8 << 20)

struct watch {
	const struct sandbox_call *call;
	int output, events, line;
	DIR *proc;
	struct text pending; /* the start of an event that is still being written */
	struct text tail;
	size_t shown; /* bytes of output */
	char last_line[512];
	bool wanted_network;
};

static bool read_proc(const struct watch *watch, const char *path, char *text, size_t size)
{
	const int fd = openat(dirfd(watch->proc), path, O_RDONLY | O_CLOEXEC);
	const ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	text[got < 0 ? 0 : got] = '\0';
	return got > 0;
}

/* PyTorch maps gigabytes that it never touches, so no rlimit can stand for this. */
static void check_usage(const struct watch *watch)
{
	uint64_t kilobytes = 0, threads = 0;
	const struct dirent *each;
	char path[300], status[8192];

	rewinddir(watch->proc);
	while ((each = readdir(watch->proc))) {
		snprintf(path, sizeof(path), "%s/status", each->d_name);
		if (strtol(each->d_name, NULL, 10) < 2 ||
		    !read_proc(watch, path, status, sizeof(status)))
			continue;
		kilobytes +=
			number_after(status, "\nRssAnon:") + number_after(status, "\nRssShmem:");
		threads += number_after(status, "\nThreads:");
	}
	if (kilobytes > watch->call->memory >> 10)
		event_exit(EVENT_STOPPED,
			   "the job uses more than the %" PRIu64
			   " MiB of memory that a rehearsal has",
			   watch->call->memory >> 20);
	if (threads > THREADS_MAX)
		event_exit(EVENT_STOPPED, "the job has more than %d processes and threads",
			   THREADS_MAX);
}

/* The kernel counts the packets that had no route. The names are on one line, the counts next. */
static void check_network(struct watch *watch)
{
	struct span rest, names, counts, name, count;
	char text[4096];

	if (watch->wanted_network || !read_proc(watch, "net/snmp", text, sizeof(text)))
		return;
	rest = span_of(text);
	if (!span_next(&rest, '\n', &names) || !span_next(&rest, '\n', &counts))
		return;
	while (span_next(&names, ' ', &name) && span_next(&counts, ' ', &count))
		watch->wanted_network |= span_is(name, "OutNoRoutes") && !span_is(count, "0");
	if (watch->wanted_network)
		event_print(&(struct event){ EVENT_GUESS, "something wanted the network",
					     .guess = GUESS_FILES });
}

static bool forward_output(struct watch *watch)
{
	char block[1024 + 1];
	const ssize_t got = read(watch->output, block, sizeof(block) - 1);

	if (got <= 0)
		return false;
	for (char *c = block; (c = memchr(c, '\0', (size_t)(block + got - c)));)
		*c = ' ';
	block[got] = '\0';
	if (watch->call->is_verbose && watch->shown < OUTPUT_MAX) {
		event_print(&(struct event){ EVENT_OUTPUT, block });
		if ((watch->shown += (size_t)got) >= OUTPUT_MAX)
			event_print(&(struct event){ EVENT_OUTPUT, "\n(the rest is left out)\n" });
	}
	text_add(&watch->tail, block);
	if (watch->tail.length > TAIL_BYTES) {
		memmove(watch->tail.data, watch->tail.data + watch->tail.length - TAIL_BYTES,
			TAIL_BYTES + 1);
		watch->tail.length = TAIL_BYTES;
	}
	return true;
}

/* It takes no more than a pipe holds, so that endless output can't keep it from the limits. */
static void drain_output(struct watch *watch)
{
	for (int blocks = 0; blocks < 64 && forward_output(watch); blocks++)
		continue;
}

static void forward_line(struct watch *watch)
{
	char line[sizeof(watch->last_line)] = "";
	struct arena arena = { 0 };
	struct event event;
	struct span rest;

	if (pread(watch->line, line, sizeof(line) - 1, 0) <= 0 || streq(line, watch->last_line))
		return;
	memcpy(watch->last_line, line, sizeof(line));
	rest = span_of(line);
	if (event_next(&rest, &event, &arena))
		event_print(&event);
	arena_release(&arena, (struct arena){ 0 });
}

static void forward_events(struct watch *watch)
{
	struct arena arena = { 0 };
	struct text unread = { 0 };
	struct event event;
	struct span rest;
	char block[4096];
	ssize_t got;

	while ((got = read(watch->events, block, sizeof(block))) > 0)
		text_append(&watch->pending, block, (size_t)got);
	forward_line(watch);
	if (!watch->pending.length)
		return;
	check_network(watch);
	rest = (struct span){ watch->pending.data, watch->pending.length };
	while (event_next(&rest, &event, &arena)) {
		drain_output(watch);
		event_print(&event);
		if (event.kind == EVENT_REACHED || event.kind == EVENT_STOPPED)
			_exit(EXIT_SUCCESS);
	}
	text_append(&unread, rest.at, rest.length);
	text_free(&watch->pending);
	watch->pending = unread;
	arena_release(&arena, (struct arena){ 0 });
}

static _Noreturn void finish(struct watch *watch, int status)
{
	const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);

	drain_output(watch);
	forward_events(watch);
	check_network(watch);
	event_print(
		&(struct event){ EVENT_END, text_string(&watch->tail), .number = (uint64_t)code });
	_exit(EXIT_SUCCESS);
}

void sandbox_watch(const struct sandbox_call *call, pid_t job, int output)
{
	struct watch watch = { call, output, open(KIT_EVENTS, O_RDONLY), open(KIT_LINE, O_RDONLY),
			       opendir("/proc") };
	const int64_t deadline = monotonic_us() + (int64_t)call->timeout_ms * 1000;
	struct pollfd readable = { output, POLLIN, 0 };
	int64_t counted = 0;

	if (watch.events < 0 || watch.line < 0 || !watch.proc ||
	    fcntl(output, F_SETFL, O_NONBLOCK) < 0)
		event_exit(EVENT_TROUBLE, "cannot watch the job: %s", strerror(errno));
	while (monotonic_us() < deadline) {
		int status;
		pid_t ended;

		if (poll(&readable, 1, TICK_MS) > 0 && !(readable.revents & POLLIN))
			readable.fd = -1;
		drain_output(&watch);
		forward_events(&watch);
		while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
			if (ended == job)
				finish(&watch, status);
		if (monotonic_us() - counted > COUNT_EVERY_US) {
			check_usage(&watch);
			counted = monotonic_us();
		}
	}
	event_exit(EVENT_STOPPED, "the rehearsal's %g s have run out",
		   (double)call->timeout_ms / 1000);
}
