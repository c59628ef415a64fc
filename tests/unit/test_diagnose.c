/* SPDX-License-Identifier: Apache-2.0 */
/* Which failure is named as a step's cause, and what is read from the kernel log. */
#include "tests/unit/jobs.h"

#include <signal.h>
#include <unistd.h>

#include "node/kernel_log.h"
#include "report/diagnosis.h"

#define GIB ((uint64_t)1 << 30)

/* Task N has rank N, and runs on n1. */
#define RAISED(task, time, text)                                                                   \
	{                                                                                          \
		FAILURE_EXCEPTION, BY_SELF, time, "n1", task, true, task, 3, .exception = (text)   \
	}
#define LOST(task, time)                                                                           \
	{                                                                                          \
		FAILURE_LOST_PEER, BY_SELF, time, "n1", task, true, task, 3, .exception = "gone"   \
	}
#define ENDED(task, time, kind, number)                                                            \
	{                                                                                          \
		FAILURE_##kind, BY_SLURM, time, "n1", task, true, task, 3, 100 + (task), number    \
	}
#define KILL(node, victim)                                                                         \
	{                                                                                          \
		FAILURE_OOM_KILL, BY_SLURM, 0, node, .pid = (victim)                               \
	}

/* What is printed, which must not depend on the order of the records. */
static const char *explanation_of(struct failure *failures, size_t count)
{
	static char first[2000];
	uint64_t seed = 1;

	for (int turn = 0; turn < 20; turn++) {
		struct facts facts = { STAGE_EXIT, .exit_facts.failures = failures,
				       .exit_facts.failure_count = count };
		const size_t a = random_below(&seed, count), b = random_below(&seed, count);
		const struct failure moved = failures[a];
		struct text text = { 0 };
		struct verdict verdict;

		evaluate(&facts, NULL, &verdict);
		print_diagnosis(&verdict, &text);
		if (!turn)
			snprintf(first, sizeof(first), "%s", text_string(&text));
		assert_string_equal(text_string(&text), first);
		text_free(&text);
		verdict_free(&verdict);
		failures[a] = failures[b];
		failures[b] = moved;
	}
	return first;
}

#define EXPLAIN(...)                                                                               \
	explanation_of((struct failure[]){ __VA_ARGS__ },                                          \
		       sizeof((struct failure[]){ __VA_ARGS__ }) / sizeof(struct failure))

TEST(an_own_error_beats_a_lost_peer_whatever_the_clocks_say)
{
	const char *said = EXPLAIN(LOST(0, 10), ENDED(0, 20, STATUS, 1), RAISED(1, 900, "late"),
				   ENDED(1, 950, STATUS, 1), ENDED(2, 990, SIGNAL, SIGKILL));

	assert_contains(said, "rank 1 on n1 failed first: late");
	assert_contains(said, "one other rank failed only because a rank was gone or late; one "
			      "other rank left no error");
}

TEST(of_several_own_errors_the_earliest_is_named)
{
	const char *said =
		EXPLAIN(RAISED(0, 30, "a"), RAISED(1, 10, "a"), RAISED(2, 20, "b"),
			ENDED(0, 40, STATUS, 1), ENDED(1, 60, STATUS, 1), ENDED(2, 50, STATUS, 1));

	assert_contains(said, "rank 1 on n1 failed first");
	assert_contains(said, "rank failed in the same way; one other rank failed in another way");
}

TEST(an_error_that_the_task_outlived_is_not_the_cause)
{
	assert_string_equal(EXPLAIN(RAISED(0, 10, "harmless")), "");
	assert_contains(EXPLAIN(RAISED(0, 10, "harmless"), RAISED(0, 500, "fatal"),
				ENDED(0, 600, STATUS, 1)),
			"failed first: fatal");
}

TEST(a_childs_error_explains_a_status_but_not_a_signal)
{
	const struct failure child = { FAILURE_EXCEPTION, BY_CHILD, 5, "n1", .exception = "inner" };

	assert_contains(EXPLAIN(child, ENDED(0, 10, STATUS, 1)), "failed first: inner");
	assert_contains(EXPLAIN(child, ENDED(0, 10, SIGNAL, SIGSEGV)), "killed by signal 11");
}

TEST(a_python_that_was_no_rank_explains_only_an_end_that_follows_from_it)
{
	struct failure probe = RAISED(0, 10, "apex");

	probe.role = ROLE_INLINE;
	assert_contains(EXPLAIN(probe, ENDED(0, 20, STATUS, 1)), "apex");
	assert_null(strstr(EXPLAIN(probe, ENDED(0, 20, STATUS, 3)), "apex"));
	assert_null(strstr(EXPLAIN(probe, ENDED(0, 9000, STATUS, 1)), "apex"));
	assert_string_equal(EXPLAIN(probe, ENDED(0, 20, STATUS, 0)), "");
	probe.role = ROLE_SCRIPT;
	assert_contains(EXPLAIN(probe, ENDED(0, 9000, STATUS, 3)), "apex");
	assert_contains(EXPLAIN(probe, ENDED(0, 20, STATUS, 137), KILL("n1", 7)), "host_memory");
	assert_string_equal(EXPLAIN(probe, ENDED(0, 9000, STATUS, 0)), "");
	probe.role = ROLE_RANK;
	assert_contains(EXPLAIN(probe, ENDED(0, 900000, STATUS, 0)), "counts this as a success");
	assert_null(strstr(EXPLAIN(probe, ENDED(0, 900000, SIGNAL, SIGSEGV)), "apex"));
}

TEST(what_fails_after_slurms_signal_has_been_cancelled)
{
	const struct failure cancel = { FAILURE_CANCEL, BY_SLURM, 15, "n1" };

	assert_string_equal(EXPLAIN(cancel, RAISED(0, 20, "x"), ENDED(0, 30, STATUS, 1)), "");
	assert_contains(EXPLAIN(cancel, RAISED(0, 10, "x"), ENDED(0, 30, STATUS, 1)), "failed");
}

TEST(a_cancelled_step_is_quiet_unless_a_rank_had_failed_before)
{
	assert_string_equal(
		EXPLAIN(ENDED(0, 10, SIGNAL, SIGTERM), LOST(1, 9), ENDED(1, 30, STATUS, 1)), "");
	assert_string_equal(EXPLAIN(ENDED(0, 10, SIGNAL, SIGKILL), ENDED(1, 11, SIGNAL, SIGKILL)),
			    "");
	assert_string_equal(
		EXPLAIN(ENDED(0, 10, STATUS, 143), RAISED(1, 20, "x"), ENDED(1, 30, STATUS, 1)),
		"");
	assert_contains(EXPLAIN(RAISED(1, 5, "hung"), ENDED(0, 10, SIGNAL, SIGTERM),
				ENDED(1, 11, SIGNAL, SIGTERM)),
			"rank 1 on n1 failed first: hung");
}

TEST(a_kill_is_for_memory_only_on_the_kernels_word)
{
	assert_contains(EXPLAIN(ENDED(0, 10, SIGNAL, SIGKILL), KILL("n1", 100)), "host_memory");
	assert_contains(EXPLAIN(ENDED(0, 10, STATUS, 137), KILL("n1", 7)), "host_memory");
	assert_null(strstr(EXPLAIN(ENDED(0, 10, STATUS, 137), KILL("n2", 100)), "host_memory"));
	assert_null(strstr(EXPLAIN(ENDED(0, 10, STATUS, 1), KILL("n1", 7)), "host_memory"));
	assert_contains(EXPLAIN(ENDED(0, 10, SIGNAL, SIGKILL), LOST(1, 9), ENDED(1, 30, STATUS, 1)),
			"task 0 on n1 failed first: it was killed by signal 9");
}

static const char *explanation_of_shortage(uint64_t asked, uint64_t unused)
{
	struct failure raised = RAISED(0, 1, "OutOfMemoryError");

	raised.shortage = (struct gpu_shortage){
		asked, 0, 80 * GIB, GIB / 8, 79 * GIB - unused, unused, .snapshot = "a.pickle"
	};
	return EXPLAIN(raised, ENDED(0, 2, STATUS, 1));
}

TEST(fragmentation_needs_enough_unused_memory_to_matter)
{
	assert_contains(explanation_of_shortage(2 * GIB, 2 * GIB), "this is fragmentation");
	assert_contains(explanation_of_shortage(3 * GIB, 2 * GIB), "this is not fragmentation");
	assert_contains(explanation_of_shortage(GIB / 4, GIB / 2), "this is not fragmentation");
	assert_contains(explanation_of_shortage(GIB, GIB), "snapshot is a.pickle");
}

TEST(the_kernel_log_is_read_from_its_mark_on)
{
	static const char lines[] =
		"4,10,1,-;NVRM: Xid (PCI:0000:1a:00): 79, older\n"
		"4,11,2,-,caller=T7;NVRM: Xid (PCI:0000:3b:00 GPU-I:05 GPU-CI:00): 31, pid=1\n"
		" DEVICE=+pci:0000:3b:00.0;NVRM: Xid (PCI:0000:1a:00): 48,\n"
		"4,12,3,-;NVRM: Xid (0000:03:00): 13, Graphics Exception\r\n"
		"4,13,4,-;NVRM: Xid (0000:03:00): 13, again\n"
		"6,14,5,-;oom-kill:constraint=CONSTRAINT_MEMCG,task_memcg=/job_5/"
		"step_0,task=a,pid=42,uid=9\n"
		"3,15,6,-;Memory cgroup out of memory: Killed process 42 (a) shmem-rss:0kB, UID:9\n"
		"3,16,7,-;Out of memory: Killed process 43 (a) shmem-rss:0kB, UID:8 pgtables:1kB\n";
	char path[] = "/tmp/trainrig-kmsg-XXXXXX";
	const int fd = mkstemp(path);
	struct kernel_events events = { 0 };
	uint64_t mark;

	assert_int_equal(file_write_all(fd, lines, strcspn(lines, "\n") + 1), 0);
	mark = kernel_log_mark(path);
	assert_int_equal(file_replace(path, lines, strlen(lines), 0600, NULL), 0);
	kernel_log_read(path, 0, &events);
	assert_int_equal(events.xid_count, 0);
	mark = kernel_log_read(path, mark, &events);
	assert_int_equal(events.xid_count, 2);
	assert_string_equal(events.xids[0].bus, "0000:3b:00");
	assert_int_equal(events.xids[0].number, 31);
	assert_string_equal(events.xids[1].bus, "0000:03:00");
	assert_int_equal(events.kill_count, 2);
	assert_string_equal(events.kills[0].cgroup, "/job_5/step_0");
	assert_int_equal(events.kills[0].uid, 9);
	assert_int_equal(events.kills[1].uid, 8);

	events = (struct kernel_events){ 0 };
	kernel_log_read(path, mark, &events);
	assert_int_equal(events.xid_count + events.kill_count, 0);
	close(fd);
	unlink(path);
	assert_int_equal(kernel_log_mark(path), 0);
}

TEST(on_a_shared_gpu_only_the_hardwares_xids_are_told)
{
	static struct gpu_report before = { .count = 1, .gpus[0].pci = "0000:1a:00.0" };
	static struct kernel_events kernel = { { { "0000:1a:00", 31 } }, .xid_count = 1 };
	struct facts facts = { STAGE_EPILOG, .allocation.node = "n1",
			       .exit_facts = { &before, &kernel } };

	for (int turn = 0; turn < 3; turn++) {
		struct verdict verdict;

		facts.gpus.shared = turn > 0;
		kernel.xids[0].number = turn < 2 ? 31 : 79;
		evaluate(&facts, NULL, &verdict);
		assert_int_equal(verdict.findings.count, turn != 1);
		verdict_free(&verdict);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_own_error_beats_a_lost_peer_whatever_the_clocks_say),
		cmocka_unit_test(of_several_own_errors_the_earliest_is_named),
		cmocka_unit_test(an_error_that_the_task_outlived_is_not_the_cause),
		cmocka_unit_test(a_childs_error_explains_a_status_but_not_a_signal),
		cmocka_unit_test(
			a_python_that_was_no_rank_explains_only_an_end_that_follows_from_it),
		cmocka_unit_test(what_fails_after_slurms_signal_has_been_cancelled),
		cmocka_unit_test(a_cancelled_step_is_quiet_unless_a_rank_had_failed_before),
		cmocka_unit_test(a_kill_is_for_memory_only_on_the_kernels_word),
		cmocka_unit_test(fragmentation_needs_enough_unused_memory_to_matter),
		cmocka_unit_test(the_kernel_log_is_read_from_its_mark_on),
		cmocka_unit_test(on_a_shared_gpu_only_the_hardwares_xids_are_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
