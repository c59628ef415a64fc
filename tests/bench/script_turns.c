/* SPDX-License-Identifier: Apache-2.0 */
/*
 * script_turns ROUNDS COMMAND... -- COMMAND...: runs the two in turns, and prints for each the
 * median wall time in microseconds and the peak memory in KiB.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parse.h"

#define ROUNDS_MAX 1000

struct runner {
	char **argv;
	int64_t times[ROUNDS_MAX];
	long peak;
};

static void run(struct runner *runner, size_t round)
{
	int64_t start = monotonic_us();
	struct rusage usage;
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		if (freopen("/dev/null", "w", stdout))
			execvp(runner->argv[0], runner->argv);
		_exit(127);
	}
	if (pid < 0 || wait4(pid, &status, 0, &usage) < 0 || status != 0) {
		fprintf(stderr, "script_turns: %s failed\n", runner->argv[0]);
		exit(1);
	}
	runner->times[round] = monotonic_us() - start;
	if (usage.ru_maxrss > runner->peak)
		runner->peak = usage.ru_maxrss;
}

static int compare(const void *a, const void *b)
{
	int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

	return (left > right) - (left < right);
}

int main(int argc, char **argv)
{
	static struct runner runners[2];
	uint64_t rounds;
	int parting = 3;

	while (parting < argc && !streq(argv[parting], "--"))
		parting++;
	if (parting + 1 >= argc ||
	    parse_number(span_of(argv[1]), 1, ROUNDS_MAX, &rounds, NULL) < 0) {
		fputs("usage: script_turns ROUNDS COMMAND... -- COMMAND...\n", stderr);
		return 2;
	}
	argv[parting] = NULL;
	runners[0].argv = argv + 2;
	runners[1].argv = argv + parting + 1;
	for (size_t i = 0; i < 2 * rounds; i++)
		run(&runners[i % 2], i / 2);
	for (size_t i = 0; i < 2; i++) {
		qsort(runners[i].times, rounds, sizeof(int64_t), compare);
		printf("%" PRId64 " %ld%c", runners[i].times[rounds / 2], runners[i].peak,
		       i ? '\n' : ' ');
	}
	return 0;
}
