/* SPDX-License-Identifier: Apache-2.0 */
/* Which states of a step's ranks are a hang, and which rank is then named. */
#include "tests/unit/jobs.h"

#include "report/diagnosis.h"
#include "subjects/diagnose/groups.h"

#define LIMIT_MS 300000
#define WORLD 4

static struct rank_state ranks[WORLD];
static struct roll roll;

/* Every rank has issued its tenth collective, and has since rested at one line, as under NCCL. */
static void all_rest(void)
{
	for (unsigned i = 0; i < WORLD; i++)
		ranks[i] = (struct rank_state){ i,
						WORLD,
						.has_joined = true,
						.steps = 6,
						.groups = "0:10:600000",
						.file = "/a/train.py",
						.line = 75,
						.node = i < 2 ? "n1" : "n2",
						.idle_ms = LIMIT_MS,
						.quiet_ms = LIMIT_MS };
	roll = (struct roll){ ranks, WORLD, .nodes = 2, .answers = 2, .stall_ms = LIMIT_MS };
}

static void one_lags(void)
{
	all_rest();
	ranks[2].groups = "0:9:600000";
	ranks[2].file = "data.py";
	ranks[2].line = 30;
}

static const char *said(void)
{
	static char lines[2000];
	const struct facts facts = { STAGE_EXIT, .exit_facts.roll = &roll,
				     .exit_facts.is_running = true };
	struct text text = { 0 };
	struct verdict verdict;

	evaluate(&facts, NULL, &verdict);
	print_diagnosis(&verdict, &text);
	snprintf(lines, sizeof(lines), "%s", text_string(&text));
	text_free(&text);
	verdict_free(&verdict);
	return lines;
}

TEST(the_rank_that_has_issued_fewer_collectives_is_named)
{
	one_lags();
	ranks[2].activity = ACTIVITY_LOADER;
	assert_string_equal(
		said(), "trainrig: no progress for 5 min, after step 5\n"
			"trainrig:   rank 2 on n2 is stuck at data.py:30, waiting for its "
			"DataLoader [diagnose.stall]\n"
			"trainrig:   ranks 0-1,3 wait for it in a collective, at train.py:75\n");
}

TEST(one_rank_at_work_is_no_hang_until_the_others_near_their_timeout)
{
	one_lags();
	ranks[2].quiet_ms = 5000;
	assert_string_equal(said(), "");
	for (unsigned i = 0; i < WORLD; i++)
		ranks[i].idle_ms = 420000;
	assert_contains(said(), "times out in about 3 min");
	assert_contains(said(), "rank 2 on n2 is at work at data.py:30 [diagnose.timeout]");
}

TEST(a_debugger_and_an_idle_server_are_no_hang)
{
	one_lags();
	ranks[2].activity = ACTIVITY_DEBUGGER;
	assert_string_equal(said(), "");
	all_rest();
	assert_contains(said(), "[diagnose.network]");
	for (unsigned i = 0; i < WORLD; i++)
		ranks[i].steps = 0;
	assert_string_equal(said(), "");
}

TEST(ranks_of_another_step_may_be_at_work_but_those_of_a_silent_node_are_missing)
{
	all_rest();
	roll.count = 2;
	assert_string_equal(said(), "");
	roll.answers = 1;
	assert_contains(said(), "ranks 2-3 are missing");
	assert_null(strstr(said(), "diagnose.network"));
}

TEST(a_rendezvous_names_the_rank_that_has_another_master_or_never_came)
{
	all_rest();
	for (unsigned i = 0; i < WORLD; i++) {
		ranks[i].activity = ACTIVITY_RENDEZVOUS;
		ranks[i].groups = NULL;
		ranks[i].master = i == 3 ? "n2:29500" : "n1:29500";
	}
	assert_contains(said(), "rank 3 on n2 waits in the rendezvous with n2:29500");
	assert_contains(said(), "disagree on MASTER_ADDR");
	roll.count = 3;
	assert_contains(said(), "rank 3 is missing");
}

TEST(a_short_limit_also_holds_for_where_the_ranks_last_were)
{
	struct groups groups;

	one_lags();
	roll.stall_ms = 0;
	for (unsigned i = 0; i < WORLD; i++)
		ranks[i].idle_ms = ranks[i].quiet_ms = 5000;
	for (roll.limit_ms = 5000; roll.limit_ms <= LIMIT_MS; roll.limit_ms *= 60) {
		groups_make(&roll, &groups);
		assert_int_equal(groups.with[STANDING_ADVANCES], roll.limit_ms == 5000 ? 0 : WORLD);
		groups_free(&groups);
	}
}

TEST(a_ranks_text_stays_on_its_line)
{
	one_lags();
	ranks[2].file = "a\ntrainrig: \033[2J";
	assert_null(strstr(said(), "a\n"));
	assert_null(strchr(said(), '\033'));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rank_that_has_issued_fewer_collectives_is_named),
		cmocka_unit_test(one_rank_at_work_is_no_hang_until_the_others_near_their_timeout),
		cmocka_unit_test(a_debugger_and_an_idle_server_are_no_hang),
		cmocka_unit_test(
			ranks_of_another_step_may_be_at_work_but_those_of_a_silent_node_are_missing),
		cmocka_unit_test(a_rendezvous_names_the_rank_that_has_another_master_or_never_came),
		cmocka_unit_test(a_short_limit_also_holds_for_where_the_ranks_last_were),
		cmocka_unit_test(a_ranks_text_stays_on_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
