/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/unit/jobs.h"

#include <unistd.h>

#include "node/task_code.h"
#include "subjects/hook/hook.h"
#include "subjects/hook/python_path.h"
#include "subjects/shell_code.h"

#define ENV(...) ((char *const[]){ __VA_ARGS__, NULL })
#define ADDED "TRAINRIG_PROFILE_HOOK="

static struct verdict verdict;

static int forget(void **state __attribute__((unused)))
{
	verdict_free(&verdict);
	verdict = (struct verdict){ 0 };
	return 0;
}

static void judge_task(const char *words, char *const *env, const char *code)
{
	struct facts job = { STAGE_TASK,
			     41,
			     .env = env,
			     .workdir = "/job",
			     .allocation.node = "n1",
			     .task.shell_code = code };

	forget(NULL);
	job_add_words(&job, words);
	evaluate(&job, NULL, &verdict);
	facts_free(&job);
}

static const char *change_of(const char *name)
{
	const struct env_change *change = env_changes_find(&verdict.env, name);

	if (!change)
		return "(left alone)";
	return change->value ? change->value : "(unset)";
}

TEST(files_go_under_the_named_directory_or_beside_the_log)
{
	static const char *const cases[][3] = {
		{ "", "/job/trainrig-traces", "/job/trainrig-41.0" },
		{ " --train-profile-dir=./t", "/job/t", "/job/t/41.0" },
		{ " --train-profile-dir=/a", "/a", "/a/41.0" },
		{ " --train-profile-dir=~/t", "/home/ada/t", "/home/ada/t/41.0" },
		{ " --train-profile-dir=~t", "/job/~t", "/job/~t/41.0" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char words[80];

		snprintf(words, sizeof(words), "--train-diagnose%s", cases[i][0]);
		judge_task(words, ENV("HOME=/home/ada"), NULL);
		assert_string_equal(change_of("TRAINRIG_PROFILE_DIR"), cases[i][1]);
		assert_string_equal(change_of("TRAINRIG_DIAGNOSE"), cases[i][2]);
	}
}

TEST(the_users_path_survives_any_nesting)
{
	judge_task("--train-diagnose", ENV("PYTHONPATH=:/a b :"), NULL);
	assert_string_equal(change_of("PYTHONPATH"), HOOK_INSTALLED "::/a b :");
	judge_task("--train-diagnose", ENV("PYTHONPATH="), NULL);
	assert_string_equal(change_of("PYTHONPATH"), HOOK_INSTALLED);
	judge_task("--train-diagnose", ENV("PYTHONPATH=/a:/copy:/hook:/b", ADDED "/copy:/hook"),
		   NULL);
	assert_string_equal(change_of("PYTHONPATH"), HOOK_INSTALLED ":/a:/b");
}

TEST(an_inherited_hook_is_taken_back)
{
	static const char *const cases[][3] = {
		{ "PYTHONPATH=/hook:/hook", ADDED "/hook", "/hook" },
		{ "PYTHONPATH=/hook", ADDED "/hook", "(unset)" },
		{ "PYTHONPATH=/hook:", ADDED "/hook:", "(unset)" },
		{ "PYTHONPATH=/hook::/x", ADDED "/hook:", ":/x" },
		{ "PYTHONPATH=/x:/hook:", ADDED "/hook:", "/x:" },
		{ "PYTHONPATH=:src", ADDED, ":src" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		judge_task("", ENV((char *)cases[i][0], (char *)cases[i][1]), NULL);
		assert_string_equal(change_of("PYTHONPATH"), cases[i][2]);
		assert_string_equal(change_of("TRAINRIG_PROFILE"), "(unset)");
	}
	judge_task("", ENV("TRAINRIG_PROFILE=wait=1", "PYTHONPATH=/hook"), NULL);
	assert_int_equal(verdict.env.count, 0);
}

TEST(each_way_to_read_the_path_is_told_apart)
{
	static const struct {
		const char *code;
		enum path_use use;
	} cases[] = {
		{ "export PYTHONPATH=src", PATH_UNREAD },
		{ "# PYTHONPATH=${PYTHONPATH:-src}", PATH_UNREAD },
		{ "date; echo \"path: $PYTHONPATH\"", PATH_UNREAD },
		{ "PYTHONPATH=src${PYTHONPATH:+:${PYTHONPATH}}", PATH_UNREAD },
		{ "docker run -e PYTHONPATH=\"$PYTHONPATH\" image", PATH_UNREAD },
		{ "cd $PYTHONPATH_ROOT $MY_PYTHONPATH", PATH_UNREAD },
		{ "PYTHONPATH=$PYTHONPATH:/x", PATH_EXTENDED },
		{ "PYTHONPATH=\"/x:${PYTHONPATH:-}\"", PATH_EXTENDED },
		{ "echo go; PYTHONPATH=/x:\"$PYTHONPATH\" \\\n python a.py", PATH_EXTENDED },
		{ "PYTHONPATH=${PYTHONPATH:-$PWD/src}", PATH_TESTED },
		{ ": ${PYTHONPATH=src}", PATH_TESTED },
		{ "[ -z \"$PYTHONPATH\" ] && export PYTHONPATH=src", PATH_TESTED },
		{ "[[ -v PYTHONPATH ]] || exit", PATH_TESTED },
		{ "python ${PYTHONPATH}/train.py", PATH_AS_FOLDER },
		{ "cd $PYTHONPATH", PATH_AS_FOLDER },
		{ "cd ${PYTHONPATH%%:*}", PATH_AS_FOLDER },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (python_path_use(cases[i].code) != cases[i].use)
			fail_msg("%s is of kind %d", cases[i].code, python_path_use(cases[i].code));
}

TEST(the_hook_is_left_out_only_where_the_script_would_notice)
{
	const char *const with_default = "PYTHONPATH=${PYTHONPATH:-src}";

	judge_task("--train-diagnose", NULL, with_default);
	assert_string_equal(change_of("PYTHONPATH"), "(left alone)");
	assert_non_null(finding_of(&verdict.findings, "hook.left_out"));
	judge_task("--train-diagnose", ENV("PYTHONPATH=/mine"), with_default);
	assert_string_equal(change_of("PYTHONPATH"), HOOK_INSTALLED ":/mine");
	assert_int_equal(verdict.findings.count, 0);
}

TEST(no_overrides_a_profile_too)
{
	judge_task("--train-diagnose=no", NULL, NULL);
	assert_string_equal(change_of("PYTHONPATH"), "(left alone)");
	judge_task("--train-diagnose=no --train-profile=wait=1", NULL, NULL);
	assert_string_equal(change_of("PYTHONPATH"), HOOK_INSTALLED);
	assert_string_equal(change_of("TRAINRIG_DIAGNOSE"), "(left alone)");
	expect_findings(NULL, "--train-diagnose=maybe", "refuse:option.value");
}

TEST(apptainer_gets_a_mount_only_where_it_can_take_one)
{
	static const char *const takes[] = {
		"srun -w n1 apptainer exec --nv a.sif python a.py -w 4",
		"singularity run --writable-tmpfs image",
		"./a.sif",
	};
	static const char *const stops[] = {
		"apptainer build a.sif a.def\napptainer exec a.sif python",
		"apptainer exec \\\n -w image pip install x",
		"FLAGS=--writable\napptainer exec $FLAGS image true",
		"SINGULARITY_MOUNT=x apptainer exec image true",
	};

	for (size_t i = 0; i < COUNT_OF(takes); i++) {
		judge_task("--train-diagnose", ENV("APPTAINER_MOUNT=mine"), takes[i]);
		assert_contains(change_of("APPTAINER_MOUNT"), "apptainer-env.sh");
		assert_contains(change_of("APPTAINER_MOUNT"), "\nmine");
		assert_string_equal(change_of("APPTAINERENV_PYTHONPATH"), "(left alone)");
		assert_int_equal(verdict.findings.count, 0);
	}
	for (size_t i = 0; i < COUNT_OF(stops); i++) {
		judge_task("--train-diagnose", NULL, stops[i]);
		assert_string_equal(change_of("APPTAINER_MOUNT"), "(left alone)");
		assert_non_null(finding_of(&verdict.findings, "apptainer.left_out"));
	}
	judge_task("--train-diagnose", NULL, "make image");
	assert_string_equal(change_of("APPTAINER_MOUNT"), "(left alone)");
	assert_int_equal(verdict.findings.count, 0);
}

TEST(ascends_variable_gets_no_second_one)
{
	const char *const option = "--train-alloc=max_split_size_mb:64";

	judge_task(option, ENV("PYTORCH_NPU_ALLOC_CONF=expandable_segments:True"), NULL);
	assert_string_equal(change_of("PYTORCH_ALLOC_CONF"), "(left alone)");
	assert_non_null(finding_of(&verdict.findings, "alloc.unapplied"));
	judge_task(option, NULL, "export PYTORCH_NPU_ALLOC_CONF=x");
	assert_string_equal(change_of("PYTORCH_ALLOC_CONF"), "(left alone)");
	judge_task(option, NULL, "printenv PYTORCH_NPU_ALLOC_CONF");
	assert_string_equal(change_of("PYTORCH_ALLOC_CONF"), "max_split_size_mb:64");
	assert_int_equal(verdict.findings.count, 0);
}

static void put(const char *path, const char *text)
{
	assert_int_equal(file_replace(path, text, strlen(text), 0644, NULL), 0);
}

TEST(scripts_are_followed_as_far_as_their_paths_are_known)
{
	static const char *const files[][2] = {
		{ "d/job", "#!/bin/bash\nsource \"$(dirname \"$0\")/beside.sh\"\n. ${CONF}/rc\n"
			   "python d/train.py\n# source d/unused.sh\n" },
		{ "d/beside.sh", "BESIDE=1; bash -x ~/home.sh; source d/job\n" },
		{ "d/rc", "RC=1\n" },
		{ "d/home.sh", "HOMELY=1\n" },
		{ "d/train.py", "PYTHON=1\n" },
		{ "d/unused.sh", "UNUSED=1\n" },
	};
	char root[] = "/tmp/trainrig-code-XXXXXX";
	struct text code = { 0 };

	assert_non_null(mkdtemp(root));
	assert_int_equal(chdir(root) + file_make_directories("d", 0755, NULL), 0);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		put(files[i][0], files[i][1]);
	task_code_read(ENV("d/job"), ENV("CONF=d", "HOME=d"), &code);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		unlink(files[i][0]);
	assert_int_equal(rmdir("d") + rmdir(root), 0);

	assert_true(shell_code_sets(code.data, "BESIDE"));
	assert_true(shell_code_sets(code.data, "RC"));
	assert_true(shell_code_sets(code.data, "HOMELY"));
	assert_false(shell_code_sets(code.data, "PYTHON"));
	assert_false(shell_code_sets(code.data, "UNUSED"));
	text_free(&code);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_go_under_the_named_directory_or_beside_the_log),
		cmocka_unit_test(the_users_path_survives_any_nesting),
		cmocka_unit_test(an_inherited_hook_is_taken_back),
		cmocka_unit_test(each_way_to_read_the_path_is_told_apart),
		cmocka_unit_test(the_hook_is_left_out_only_where_the_script_would_notice),
		cmocka_unit_test(no_overrides_a_profile_too),
		cmocka_unit_test(apptainer_gets_a_mount_only_where_it_can_take_one),
		cmocka_unit_test(ascends_variable_gets_no_second_one),
		cmocka_unit_test(scripts_are_followed_as_far_as_their_paths_are_known),
	};

	return cmocka_run_group_tests(tests, NULL, forget);
}
