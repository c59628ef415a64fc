/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/unit/jobs.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/hook_copy.h"

#define SOURCES TOP_SRCDIR "/plugin/python"

/* Each test runs in a directory of its own, in which "tmp" is the second choice. */
static char root[PATH_MAX];
static struct hook_facts copied;
static struct arena arena;

static int enter(void **state __attribute__((unused)))
{
	char name[] = "/tmp/trainrig-stage-XXXXXX";

	umask(022);
	return mkdtemp(name) && realpath(name, root) && chdir(root) == 0 ? mkdir("tmp", 0755) : -1;
}

static int remove_entry(const char *path, const struct stat *info __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

static int leave(void **state __attribute__((unused)))
{
	arena_release(&arena, (struct arena){ 0 });
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Returns the copy's path less `root`, or "". */
static const char *copy_under(const char *dir)
{
	copied = (struct hook_facts){ 0 };
	hook_copy((const char *const[]){ dir, "tmp", NULL }, &copied, &arena);
	return copied.copy ? after_prefix(copied.copy, root) : "";
}

/* Counts the paths that match PATTERN, and gives the first. */
static size_t find(const char *pattern, char first[static PATH_MAX])
{
	glob_t found;
	size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;

	snprintf(first, PATH_MAX, "%s", count ? found.gl_pathv[0] : "");
	globfree(&found);
	return count;
}

/* Every Python file that a job loads, so also one that the build forgot, is in COPY, unchanged. */
static void assert_whole(const char *copy)
{
	glob_t sources;

	assert_int_equal(glob(SOURCES "/*.py", 0, NULL, &sources), 0);
	assert_int_equal(glob(SOURCES "/trainrig/*.py", GLOB_APPEND, NULL, &sources), 0);
	for (size_t i = 0; i < sources.gl_pathc; i++) {
		struct text source = { 0 }, staged = { 0 }, path = { 0 };

		if (after_prefix(sources.gl_pathv[i], SOURCES "/trainrig/rehearse"))
			continue;
		text_printf(&path, "%s%s", copy, after_prefix(sources.gl_pathv[i], SOURCES));
		assert_int_equal(file_read(sources.gl_pathv[i], 1 << 20, &source, NULL), 0);
		assert_int_equal(file_read(path.data, 1 << 20, &staged, NULL), 0);
		assert_string_equal(staged.data, source.data);
		text_free(&source);
		text_free(&staged);
		text_free(&path);
	}
	globfree(&sources);
}

static void assert_moved_to_tmp(const char *dir)
{
	assert_non_null(after_prefix(copy_under(dir), "/tmp/.trainrig-hook-"));
}

TEST(many_tasks_copy_at_once)
{
	char copy[PATH_MAX];
	int gate[2], status;

	assert_int_equal(mkdir("a", 0755) + pipe(gate), 0);
	for (int i = 0; i < 24; i++)
		if (fork() == 0) {
			close(gate[1]);
			_exit(read(gate[0], copy, 1) != 0 ||
			      !after_prefix(copy_under("a"), "/a/.trainrig-hook-"));
		}
	close(gate[0]);
	close(gate[1]);
	for (int i = 0; i < 24; i++) {
		assert_true(wait(&status) > 0);
		assert_int_equal(status, 0);
	}
	assert_int_equal(find("a/.t*", copy), 1);
	assert_whole(copy);
}

TEST(a_damaged_copy_is_mended)
{
	char path[PATH_MAX];

	copy_under("tmp");
	find("tmp/.t*/sitecustomize.py", path);
	assert_int_equal(truncate(path, 10), 0);
	find("tmp/.t*/trainrig/entry.py", path);
	assert_int_equal(unlink(path), 0);
	copy_under("tmp");
	assert_whole(copied.copy);
}

TEST(no_code_goes_where_others_could_swap_it)
{
	char copy[PATH_MAX];

	assert_int_equal(mkdir("group", 0755) + mkdir("group/a", 0755) + chmod("group", 0775), 0);
	assert_moved_to_tmp("group/a");
	assert_int_equal(symlink("group/a", "link"), 0);
	assert_moved_to_tmp("link");

	assert_int_equal(chmod("group", 01777), 0);
	assert_non_null(after_prefix(copy_under("group"), "/group/.trainrig-hook-"));
	find("group/.t*", copy);
	assert_int_equal(chmod(copy, 0777), 0);
	assert_moved_to_tmp("group");
	assert_int_equal(chmod(copy, 0700) + rename(copy, "moved") + symlink("../moved", copy), 0);
	assert_moved_to_tmp("group");

	/* Only root can give a directory away. */
	if (chown("group", 4242, 0) == 0)
		assert_moved_to_tmp("group/a");
}

TEST(with_nowhere_to_copy_the_cause_is_given)
{
	assert_int_equal(mkdir("12:30", 0755), 0);
	assert_moved_to_tmp("12:30");
	assert_int_equal(rename("tmp", "gone"), 0);
	assert_string_equal(copy_under("/dev/null/a"), "");
	assert_contains(copied.copy_error, "tmp: No such file");
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(many_tasks_copy_at_once),
		IN_SCRATCH(a_damaged_copy_is_mended),
		IN_SCRATCH(no_code_goes_where_others_could_swap_it),
		IN_SCRATCH(with_nowhere_to_copy_the_cause_is_given),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
