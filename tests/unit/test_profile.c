/* SPDX-License-Identifier: Apache-2.0 */
#include "unit.h"

#include "subjects/profile/profile.h"
#include "subjects/profile/schedule.h"

#define EVALUATE(...) evaluate((struct profile_request){ .dir = "/traces", __VA_ARGS__ })

static struct findings findings;
static struct env_changes changes;
static struct text details;

static int forget(void **state __attribute__((unused)))
{
	findings_free(&findings);
	env_changes_free(&changes);
	text_free(&details);
	return 0;
}

static void evaluate(struct profile_request request)
{
	forget(NULL);
	profile_evaluate(&request, &findings, &changes, &details);
}

static const char *exported(const char *name)
{
	const struct env_change *change = env_changes_find(&changes, name);

	return !change ? "(left alone)" : change->value ? change->value : "(unset)";
}

static void assert_only_finding(const char *id, enum level level, const char *words)
{
	assert_int_equal(findings.count, 1);
	assert_string_equal(findings.items[0].rule->id, id);
	assert_int_equal(findings.items[0].level, level);
	assert_contains(findings.items[0].message, words);
}

TEST(bad_schedules_name_the_cause)
{
	static const char *const cases[][2] = {
		{ "active=0", "from 1 to 2147483647" },
		{ "wait=-1", "from 0 to 2147483647" },
		{ "active=1.5", "whole number" },
		{ "repeat=2147483648", "from 0 to 2147483647" },
		{ "warmup=", "whole number" },
		{ "skip_first_wait=2", "expected yes or no" },
		{ "stack=maybe", "yes" },
		{ "warmpu=1", "the nearest is 'warmup'" },
		{ "with_stack=yes", "shapes, stack or memory" },
		{ "duration=3", "expected wait, warmup, active" },
		{ "wait=1,wait=2", "wait is given twice" },
		{ "wait=1,,active=2", "unknown key ''" },
		{ "5", "unknown key '5'; expected wait, warmup" },
		{ "wait", "wait needs a value" },
	};
	struct error error;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(profile_validate_schedule(cases[i][0], &error), -1);
		assert_contains(error.text, cases[i][1]);
	}
}

TEST(bad_ranks_name_the_cause)
{
	static const char *const cases[] = { "", "-1", "1-", "0,", "0,all", "1-2-3", "2147483648" };
	struct error error;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(profile_validate_ranks(cases[i], &error), -1);
		assert_contains(error.text, "as in 0,8-9");
	}
	assert_int_equal(profile_validate_ranks("9-8", &error), -1);
	assert_contains(error.text, "write 8-9");
}

TEST(tasks_get_every_value_in_plain_form)
{
	EVALUATE(.schedule = "active=3");
	assert_int_equal(findings.count, 0);
	assert_string_equal(exported("TRAINRIG_PROFILE"),
			    "wait=0,warmup=1,active=3,repeat=1,skip_first=0,skip_first_wait=0,"
			    "shapes=no,stack=no,memory=no");
	assert_string_equal(exported("TRAINRIG_PROFILE_RANKS"), "0");

	EVALUATE(.schedule = " stack = True ", .ranks = "0, 8 - 9");
	assert_contains(exported("TRAINRIG_PROFILE"), "stack=yes");
	assert_string_equal(exported("TRAINRIG_PROFILE_RANKS"), "0,8-9");

	EVALUATE(.schedule = "wait=1", .ranks = "ALL");
	assert_string_equal(exported("TRAINRIG_PROFILE_RANKS"), "all");
}

TEST(the_timeline_and_the_steps_are_shown)
{
	static const char *const cases[][3] = {
		{ "wait=5,warmup=2,active=3", ": -----wwRRS ", "steps 7-9 on rank 0," },
		{ "warmup=0,active=1", ": S ", "step 0 on" },
		{ "wait=2,repeat=2,skip_first_wait=1", ": wRRS--wRRS ", "steps 1-3, 7-9 on" },
		{ "skip_first=1000,active=50", ": -{1000}wR{49}S ", "steps 1001-1050 on" },
		{ "active=1,repeat=0", ": wSwSwSwS... ", "1, 3, 5, 7, ... (until the job ends)" },
		{ "active=1,repeat=5", ": wSwSwSwS... ", "1, 3, 5, 7, 9 (5 windows)" },
		{ "wait=2147483647,warmup=2147483647,active=2147483647,repeat=2147483647",
		  "R{2147483646}S...", "-13835058042397261826 (2147483647 windows)" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		EVALUATE(.schedule = cases[i][0]);
		assert_contains(text_string(&details), cases[i][1]);
		assert_contains(text_string(&details), cases[i][2]);
	}
}

TEST(the_timeline_is_the_schedule)
{
	uint64_t seed = 5;

	for (int i = 0; i < 2000; i++) {
		struct schedule schedule = { .wait = random_below(&seed, 6),
					     .warmup = random_below(&seed, 4),
					     .active = 1 + random_below(&seed, 5),
					     .repeat = 1 + random_below(&seed, 4),
					     .skip_first = random_below(&seed, 7),
					     .skip_first_wait = random_below(&seed, 2) };
		struct text line = { 0 };

		schedule_draw(&schedule, &line);
		for (uint64_t step = 0; step < 100; step++)
			assert_int_equal(step < line.length ? line.data[step] : '-',
					 "-wRS"[schedule_action(&schedule, step)]);
		text_free(&line);
	}
}

TEST(ranks_must_exist_when_the_world_is_known)
{
	EVALUATE(.schedule = "wait=1", .ranks = "7-8,0", .world = 8);
	assert_only_finding("profile.ranks", LEVEL_REFUSE,
			    "rank 8, but a world of 8 ends at rank 7");
	EVALUATE(.schedule = "wait=1", .ranks = "7-8,0", .world = 8, .partial = true);
	assert_only_finding("profile.ranks", LEVEL_WARN, "names rank 8");
	EVALUATE(.schedule = "wait=1", .ranks = "7-8,0", .world = 9);
	assert_int_equal(findings.count, 0);
	EVALUATE(.schedule = "wait=1", .ranks = "7-8,0");
	assert_int_equal(findings.count, 0);
}

TEST(costly_schedules_warn)
{
	EVALUATE(.schedule = "wait=4,warmup=0");
	assert_only_finding("profile.warmup", LEVEL_WARN, "step 4");
	EVALUATE(.schedule = "repeat=0", .ranks = "all");
	assert_only_finding("profile.disk", LEVEL_WARN, "a trace per rank every 4 steps");
	EVALUATE(.schedule = "repeat=0", .ranks = "4-7,0-5", .world = 8);
	assert_only_finding("profile.disk", LEVEL_WARN, "8 traces every 4 steps");
	EVALUATE(.schedule = "repeat=0", .ranks = "4-7,0-2", .world = 8);
	assert_int_equal(findings.count, 0);
	EVALUATE(.schedule = "repeat=9", .ranks = "all", .world = 8);
	assert_int_equal(findings.count, 0);
}

TEST(nothing_is_armed_unless_asked_and_allowed)
{
	EVALUATE(.denied = true);
	assert_int_equal(findings.count + changes.count + details.length, 0);
	EVALUATE(.schedule = "wait=1", .denied = true);
	assert_only_finding("policy.profile", LEVEL_REFUSE, "denies profiling");
	assert_int_equal(changes.count + details.length, 0);
	EVALUATE(.has_unused_dir = true);
	assert_only_finding("profile.unused", LEVEL_WARN, "--train-profile-dir does nothing");
	assert_int_equal(changes.count, 0);
	EVALUATE(.schedule = "wait=1", .ranks = "x");
	assert_int_equal(changes.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_schedules_name_the_cause),
		cmocka_unit_test(bad_ranks_name_the_cause),
		cmocka_unit_test(tasks_get_every_value_in_plain_form),
		cmocka_unit_test(the_timeline_and_the_steps_are_shown),
		cmocka_unit_test(the_timeline_is_the_schedule),
		cmocka_unit_test(ranks_must_exist_when_the_world_is_known),
		cmocka_unit_test(costly_schedules_warn),
		cmocka_unit_test(nothing_is_armed_unless_asked_and_allowed),
	};

	return cmocka_run_group_tests(tests, NULL, forget);
}
