/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/child.h"

#define SHELL(script) ((const char *const[]){ "/bin/sh", "-c", (script), NULL })

TEST(each_end_is_told_apart)
{
	struct child children[] = {
		{ .argv = SHELL("echo hello; exit 3"), .timeout_ms = 60000 },
		{ .argv = SHELL("kill -SEGV $$"), .timeout_ms = 60000 },
		{ .argv = SHELL("exec sleep 600"), .timeout_ms = 50 },
		{ .argv = SHELL("exec yes"), .timeout_ms = 60000, .output_max = 100 },
		{ .argv = (const char *const[]){ "/no/such/program", NULL }, .timeout_ms = 60000 },
		{ .argv = (const char *const[]){ "/tmp", NULL }, .timeout_ms = 60000 },
	};

	child_run(children, COUNT_OF(children));
	assert_true(children[0].end == CHILD_EXITED && children[0].code == 3);
	assert_string_equal(text_string(&children[0].output), "hello\n");
	assert_true(children[1].end == CHILD_SIGNALED && children[1].code == SIGSEGV);
	assert_string_equal(child_describe(&children[2]).text, "did not finish within 50 ms");
	assert_int_equal(children[3].end, CHILD_OVERFLOWED);
	assert_true(children[4].end == CHILD_NOT_STARTED && children[4].code == ENOENT);
	assert_true(children[5].end == CHILD_NOT_STARTED && children[5].code == EACCES);
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		assert_false(child_succeeded(&children[i]));
		text_free(&children[i].output);
	}
}

TEST(a_child_inherits_nothing)
{
	struct child child = { .argv = SHELL("echo \"$HOME\"; [ ! -e /proc/$$/fd/77 ]"),
			       .timeout_ms = 60000 };

	assert_int_equal(dup2(STDERR_FILENO, 77), 77);
	child_run(&child, 1);
	assert_true(child_succeeded(&child));
	assert_string_equal(text_string(&child.output), "\n");
	text_free(&child.output);
	close(77);
}

TEST(output_arrives_when_sigchld_is_ignored)
{
	struct child child = { .argv = SHELL("echo verdict"), .timeout_ms = 60000 };

	signal(SIGCHLD, SIG_IGN);
	child_run(&child, 1);
	signal(SIGCHLD, SIG_DFL);
	assert_true(child_succeeded(&child));
	assert_string_equal(text_string(&child.output), "verdict\n");
	text_free(&child.output);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_end_is_told_apart),
		cmocka_unit_test(a_child_inherits_nothing),
		cmocka_unit_test(output_arrives_when_sigchld_is_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
