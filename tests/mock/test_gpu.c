/* SPDX-License-Identifier: Apache-2.0 */
/* The verdict table through the built plugin, for a job that needs TMA on GPUs 0 and 1. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/mock/harness.h"

#define TEMPLATE "/tmp/trainrig-mock.XXXXXX"

enum { MACHINE, POLICY, VERDICT, RULE, TMA_JOB, NOTE };

static char directory[sizeof(TEMPLATE)];

static struct quoted path_of(const char *prefix, const char *name)
{
	struct quoted path;

	snprintf(path.text, sizeof(path.text), "%s%s/%s", prefix, directory, name);
	return path;
}

/* A column has words where the file has lines, and @ for the directory. */
static void add_lines(struct text *out, const char *words)
{
	for (const char *at = words; *at && !streq(words, "-"); at++)
		if (*at == '@')
			text_add(out, directory);
		else
			text_append(out, *at == ' ' ? "\n" : at, 1);
	text_add(out, "\n");
}

static void save(const char *name, struct text *content)
{
	assert_int_equal(
		file_replace(path_of("", name).text, content->data, content->length, 0644, NULL),
		0);
	text_free(content);
}

static void set_up(const char *machine, const char *policy)
{
	static const char *const libraries[] = { "libcuda.so", "libcuda-old.so", "libnvidia-ml.so",
						 "libnvidia-ml-old.so", "libnccl.so" };
	static const char *const defaults[] = {
		"cuda_library=@/libcuda.so",
		"nvml_library=@/libnvidia-ml.so",
		"nccl_library=@/libnccl.so",
		"gpu_check=active",
		"gpu_timeout=6s",
		"gpu_fault=drain",
		"log=off",
		"state_dir=@/state",
		"procfs=@",
		"sysfs=@",
	};
	struct text text = { 0 };

	memcpy(directory, TEMPLATE, sizeof(directory));
	assert_non_null(mkdtemp(directory));
	for (size_t i = 0; i < COUNT_OF(libraries); i++) {
		text_printf(&text, TOP_BUILDDIR "/tests/fakes/.libs/%s", libraries[i]);
		assert_int_equal(symlink(text.data, path_of("", libraries[i]).text), 0);
		text_free(&text);
	}
	add_lines(&text, machine);
	save("machine", &text);
	text_add(&text,
		 after_prefix(machine, "uptime=") ? after_prefix(machine, "uptime=") : "86400");
	save("uptime", &text);
	text_add(&text, "[site]\n");
	add_lines(&text, policy);
	for (size_t i = 0; i < COUNT_OF(defaults); i++)
		if (!memmem(policy, strlen(policy), defaults[i], strcspn(defaults[i], "=")))
			add_lines(&text, defaults[i]);
	save("policy", &text);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *where)
{
	(void)info, (void)kind, (void)where;
	return remove(path);
}

static struct mock_result play(bool no_prolog, const char *step_variable)
{
	const struct quoted policy = path_of("policy=", "policy"),
			    conf = path_of("SLURM_CONF=", "slurm.conf");
	struct text empty = { 0 };
	struct mock_result result;

	/* With no controller to name, scontrol fails at once. */
	save("slurm.conf", &empty);
	result = mock_run(&(struct mock_job){
		.args = WORDS("--gres=gpu:2", "--train-gpu=tma"),
		.plugin_args = WORDS(policy.text),
		.step_env =
			WORDS("SLURM_GPUS_ON_NODE=2", "CUDA_VISIBLE_DEVICES=0,1", step_variable),
		.prolog_env = WORDS("SLURM_JOB_GPUS=0,1", "CUDA_VISIBLE_DEVICES=0,1", conf.text),
		.no_prolog = no_prolog,
	});
	assert_true(result.submitted && !result.crashed);
	assert_int_equal(access(path_of("", "state/n1/job-7").text, F_OK), -1);
	assert_int_equal(nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
	return result;
}

static void check_row(char **row, bool no_prolog)
{
	const bool drains = streq(row[VERDICT], "faulty") && !no_prolog;
	struct mock_result result;

	set_up(row[MACHINE], row[POLICY]);
	result = play(no_prolog, NULL);
	if (result.drained != drains || (result.ran > 0) != streq(row[TMA_JOB], "runs"))
		fail_msg("%s: drained %d, ran %u, told: %s", row[NOTE], result.drained, result.ran,
			 text_string(&result.told));
	if (!drains && streq(row[VERDICT], "faulty"))
		assert_contains(text_string(&result.told), row[RULE]);
	mock_result_free(&result);
}

static void check_with_prolog(char **row)
{
	check_row(row, false);
}

static void check_fault_without_prolog(char **row)
{
	if (streq(row[VERDICT], "faulty"))
		check_row(row, true);
}

TEST(only_proven_faults_drain)
{
	assert_true(for_each_case("gpu.tsv", check_with_prolog) > 0);
}

TEST(a_step_that_finds_a_fault_fails_and_never_drains)
{
	assert_true(for_each_case("gpu.tsv", check_fault_without_prolog) > 0);
}

TEST(a_job_with_shards_is_not_told_of_their_other_users)
{
	for (int shards = 0; shards < 2; shards++) {
		struct mock_result result;

		set_up("processes=1", "-");
		result = play(false, shards ? "SLURM_SHARDS_ON_NODE=2" : NULL);
		assert_int_equal(result.ran, 1);
		assert_int_equal(!strstr(text_string(&result.told), "[gpu.busy]"), shards);
		mock_result_free(&result);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_proven_faults_drain),
		cmocka_unit_test(a_step_that_finds_a_fault_fails_and_never_drains),
		cmocka_unit_test(a_job_with_shards_is_not_told_of_their_other_users),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
