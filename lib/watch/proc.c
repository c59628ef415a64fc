/* SPDX-License-Identifier: Apache-2.0 */
#include "watch/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parse.h"

#define DEPTH_MAX 32

struct content {
	char text[1024];
};

/* It is empty if the process is gone. With OF_MAIN_THREAD, it leaves the other threads out. */
static struct content content_of(pid_t pid, const char *name, bool of_main_thread)
{
	struct content content = { 0 };
	char path[80];
	int fd;

	if (of_main_thread)
		snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, pid, name);
	else
		snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		if (read(fd, content.text, sizeof(content.text) - 1) < 0)
			content.text[0] = '\0';
		close(fd);
	}
	return content;
}

static struct process read_stat(pid_t pid, bool of_main_thread)
{
	/* The fields as proc(5) numbers them. */
	enum { PPID = 4, UTIME = 14, STIME, CUTIME, CSTIME, RSS = 24 };
	struct content stat = content_of(pid, "stat", of_main_thread);
	const uint64_t tick_ms = 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
	char *at = strrchr(stat.text, ')');
	struct process process = { pid };
	uint64_t fields[RSS + 1];

	if (!at || strlen(at) < strlen(") R "))
		return process;
	process.state = at[2];
	at += strlen(") R");
	for (int i = PPID; i <= RSS; i++)
		fields[i] = strtoull(at, &at, 10);
	process.parent = (pid_t)fields[PPID];
	process.cpu_ms = (fields[UTIME] + fields[STIME]) * tick_ms;
	process.child_cpu_ms = (fields[CUTIME] + fields[CSTIME]) * tick_ms;
	process.resident = fields[RSS] * (uint64_t)sysconf(_SC_PAGESIZE);
	return process;
}

struct process proc_read(pid_t pid)
{
	return read_stat(pid, false);
}

static int compare_ids(const void *left, const void *right)
{
	return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

/* Not every kernel has /proc/PID/task/PID/children. */
struct process_table proc_list(void)
{
	struct process_table table = { 0 };
	DIR *listing = opendir("/proc");
	const struct dirent *entry;
	size_t room = 0;

	while (listing && (entry = readdir(listing))) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 0)
			continue;
		if (table.count == room) {
			struct process *larger =
				realloc(table.items, (room * 2 + 256) * sizeof(*larger));

			if (!larger)
				break;
			table.items = larger;
			room = room * 2 + 256;
		}
		table.items[table.count++] = proc_read(pid);
	}
	if (listing)
		closedir(listing);
	if (table.count)
		qsort(table.items, table.count, sizeof(*table.items), compare_ids);
	return table;
}

static bool descends_from(const struct process *process, pid_t ancestor,
			  const struct process_table *table)
{
	for (int depth = 0; process && depth < DEPTH_MAX; depth++) {
		if (process->parent == ancestor)
			return true;
		process = bsearch(&(struct process){ process->parent }, table->items, table->count,
				  sizeof(*table->items), compare_ids);
	}
	return false;
}

uint64_t proc_written(pid_t pid)
{
	const struct content io = content_of(pid, "io", false);

	return number_after(io.text, "\nwrite_bytes:");
}

/* The first two count only when a call returns, and the others also for a mapped file. */
static uint64_t bytes_moved(pid_t pid, bool of_main_thread)
{
	const struct content io = content_of(pid, "io", of_main_thread);

	return number_after(io.text, "rchar:") + number_after(io.text, "wchar:") +
	       number_after(io.text, "\nread_bytes:") + number_after(io.text, "\nwrite_bytes:");
}

struct usage proc_usage(pid_t pid, const struct process_table *table)
{
	const struct process main_thread = read_stat(pid, true), whole = proc_read(pid);
	const struct content wchan = content_of(pid, "wchan", false);
	struct usage usage = { .main_cpu_ms = main_thread.cpu_ms,
			       .thread_cpu_ms = whole.cpu_ms - main_thread.cpu_ms,
			       .child_cpu_ms = whole.child_cpu_ms,
			       .main_bytes = bytes_moved(pid, true),
			       .all_bytes = bytes_moved(pid, false),
			       .resident = whole.resident,
			       .waits_for_child = streq(wchan.text, "do_wait") };

	for (size_t i = 0; i < table->count; i++) {
		const struct process *process = &table->items[i];

		if (descends_from(process, pid, table)) {
			usage.child_cpu_ms += process->cpu_ms + process->child_cpu_ms;
			usage.all_bytes += bytes_moved(process->pid, false);
		}
	}
	return usage;
}
