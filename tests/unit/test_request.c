/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/unit/jobs.h"

#include <inttypes.h>

#include "base/file.h"
#include "slurm/partition.h"

static void expect_extent(const struct request *request, uint64_t site_per_node, const char *words,
			  const char *expected)
{
	struct job_size size = job_size_of(request, site_per_node);
	char got[96];

	snprintf(got, sizeof(got), "%" PRIu64 "-%" PRIu64 " by %" PRIu64, size.min_gpus,
		 size.max_gpus, size.per_node);
	if (!streq(got, expected))
		fail_msg("%s: %s, expected %s", words, got, expected);
}

TEST(every_way_of_asking_gives_its_gpus)
{
	static const struct {
		const char *words, *expected;
		uint64_t site_per_node;
	} rows[] = {
		{ "--gres=gpu", "1-1 by 1" },
		{ "--gres=gpu:a100", "1-1 by 1" },
		{ "--nodes=2 --gres=gres:gpu:h100:4", "8-8 by 4" },
		{ "--nodes=2 --gres=gres/gpu:h100:4,gres/tmp:100G", "8-8 by 4" },
		{ "--gres=gpu:1g.5gb:3", "3-3 by 3" },
		{ "--gres=gpu:a100:2,gpu:v100:1", "3-3 by 3" },
		{ "--gres=gpumem:8,shard:2", "0-0 by 0" },
		{ "--gres=none", "0-0 by 0" },
		{ "--nodes=1k --gpus-per-node=h100:2", "2048-2048 by 2" },
		{ "--nodes=2 --gpus=12", "12-12 by 0" },
		{ "--nodes=2 --gpus=16", "16-16 by 8", 8 },
		{ "--gpus=16 --gpus-per-node=8", "16-16 by 8" },
		{ "--nodes=1-4 --gpus=8", "8-8 by 0" },
		{ "--ntasks=6 --gpus-per-task=2", "12-12 by 0" },
		{ "--nodes=2 --ntasks-per-node=2 --tres-per-task=cpu=4,gres/gpu:h100=2",
		  "8-8 by 4" },
		{ "--nodes=2-3 --gres=gpu:8", "16-24 by 8" },
		{ "--nodes=1,2,4 --gres=gpu:8", "8-32 by 8" },
		{ "--nodes=4 --ntasks=2 --gres=gpu:8", "16-16 by 8" },
		{ "--ntasks=3 --gres=gpu:8", "8-24 by 8" },
		{ "--ntasks=16 --ntasks-per-node=8 --gres=gpu:8", "16-16 by 8" },
		{ "--nodelist=n[1-3] --gres=gpu:8", "0-0 by 8" },
		{ "--constraint=a*2 --gres=gpu:8", "0-0 by 8" },
		{ "--constraint=a&b --gres=gpu:8", "8-8 by 8" },
		{ "--nodes=2 --gres=gpu:8 --gpus-per-node=4", "0-0 by 0" },
		{ "--nodes=2 --gpus-per-socket=2", "0-0 by 0" },
		{ "--nodes=2 --ntasks=16", "0-0 by 0" },
		{ "--nodes=2 --exclusive", "0-0 by 0" },
		{ "--nodes=2 --exclusive", "16-16 by 8", 8 },
		{ "--nodes=2 --exclusive=topo", "16-16 by 8", 8 },
		{ "--nodes=2 --exclusive=allocation", "16-16 by 8", 8 },
		{ "--nodes=2 --exclusive=user", "0-0 by 0", 8 },
		{ "--nodes=2 --exclusive --gres=gpu:2", "4-4 by 2", 8 },
		{ "--nodes=2", "0-0 by 0", 8 },
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct request decoded = { 0 };
		struct text encoded = { 0 };
		struct facts job = { 0 };

		job_add_words(&job, rows[i].words);
		expect_extent(&job.request, rows[i].site_per_node, rows[i].words, rows[i].expected);
		request_encode(&job.request, &encoded);
		request_decode(encoded.data, &decoded);

		expect_extent(&decoded, rows[i].site_per_node, encoded.data, rows[i].expected);
		request_free(&decoded);
		text_free(&encoded);
		facts_free(&job);
	}
}

TEST(what_cannot_be_read_is_unknown)
{
	static const char *const damaged[] = { "nodes=2;gres=gpu:8;bogus", "nodes=x;gres=gpu:8",
					       "gres=gpu:4,gpu:2",	   "gres=gpu:-1",
					       "gres=gpu:8;partition=a",   "gpus=",
					       "nodes=3-2;gpus=8" };

	for (size_t i = 0; i < COUNT_OF(damaged); i++) {
		struct request request = { 0 };

		request_decode(damaged[i], &request);
		assert_true(request.unknown);
		expect_extent(&request, 8, damaged[i], "0-0 by 0");
		request_free(&request);
	}
}

TEST(what_is_unknown_at_submit_is_left_to_the_node)
{
	struct verdict verdict = judge_words(
		NULL, "--nodes=3 --exclusive --train-tp=16 --train-global-batch=7", NULL);

	assert_string_equal(verdict_name(findings_worst(&verdict.findings)), "ok");
	assert_string_equal(text_string(&verdict.deferred), "layout.world,batch.divisible");
	assert_string_equal(exported(&verdict, "TRAINRIG_DP"), "");
	verdict_free(&verdict);
	expect_findings(NULL, "--nodes=2-3 --gres=gpu:8 --train-pp=16", "warn:layout.range");
	expect_findings(NULL, "--nodes=2-3 --gres=gpu:8 --train-pp=8", "");
	expect_findings(NULL, "--nodes=9-2000000000 --gres=gpu:8 --train-global-batch=64",
			"refuse:batch.divisible");
	expect_findings(NULL, "--ntasks=2 --train-world=64", "");
	expect_findings(NULL, "--nodes=9 --gres=gpu:8 --train-world=64 --train-pp=16", "");
}

static void expect_partition(const char *rows, const char *settings, const char *words,
			     const char *expected)
{
	struct text encoded = { 0 };
	struct facts job = { 0 };

	job_add_words(&job, words);
	partition_read(span_of(rows), &job.request);
	partition_read_settings(span_of(settings), &job.request);
	request_encode(&job.request, &encoded);
	assert_string_equal(text_string(&encoded), expected);
	text_free(&encoded);
	facts_free(&job);
}

TEST(sinfos_rows_give_the_partitions_limits)
{
	static const char rows[] =
		"gpu*|1-infinite|NO|gpu:h100:8(S:0,1),shard:16\n"
		"big|4-64|EXCLUSIVE|gpu:8\nmixed|1|NO|gpu:a100:4\nmixed|1|NO|gpu:2\n";
	static const char *const cases[][2] = {
		{ "--exclusive", "allocated=0x0;exclusive=;whole=8" },
		{ "--partition=big", "allocated=0x0;least=4;whole=8" },
		{ "--partition=mixed --exclusive", "allocated=0x0;exclusive=;whole=0" },
		{ "--partition=gpu,big", "allocated=0x0;picked;whole=8" },
		{ "--partition=hidden", "allocated=0x0;picked" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect_partition(rows, NULL, cases[i][0], cases[i][1]);
}

TEST(scontrol_shows_the_whole_nodes_that_sinfo_26_05_does_not)
{
	static const char shared[] = "allocated=0x0", whole[] = "allocated=0x0;whole=8";
	struct text recorded = { 0 };
	const char *rows, *settings;

	assert_int_equal(
		file_read(TOP_SRCDIR "/tests/cases/partitions-26.05.txt", 1 << 20, &recorded, NULL),
		0);
	rows = strstr(text_string(&recorded), "gpu*|");
	settings = strstr(text_string(&recorded), "PartitionName=");
	expect_partition(rows, settings, "--partition=whole", whole);
	expect_partition(rows, settings, "--partition=node", whole);
	expect_partition(rows, settings, "--partition=topo", whole);
	expect_partition(rows, settings, "--partition=debug,whole", whole);
	expect_partition(rows, settings, "--partition=user", shared);
	expect_partition(rows, settings, "--partition=debug", shared);
	expect_partition(rows, settings, "", shared);
	expect_partition(rows, NULL, "--partition=whole", shared);
	expect_partition(rows, "PartitionName=gpu Default=YES Exclusive=NODE\n", "", whole);
	text_free(&recorded);
}

static const char *change_of(const struct env_changes *changes, const char *name)
{
	const struct env_change *change = env_changes_find(changes, name);

	return !change ? "kept" : change->value ? change->value : "unset";
}

TEST(rendezvous_replaces_only_its_own_values)
{
	char *env[] = { "MASTER_ADDR=n1",
			"MASTER_PORT=1234",
			"RANK=0",
			"SLURM_PROCID=1",
			"TRAINRIG_RENDEZVOUS_SET=MASTER_ADDR=n1,MASTER_PORT=23433,RANK=0",
			NULL };
	struct facts job = { STAGE_TASK, 1, .env = env, .task = { "n3", 0, 2 } };
	struct verdict verdict;

	job_add_words(&job, "--train-world=16 --train-rendezvous");
	evaluate(&job, NULL, &verdict);
	assert_string_equal(change_of(&verdict.env, "MASTER_ADDR"), "n3");
	assert_string_equal(change_of(&verdict.env, "MASTER_PORT"), "kept");
	assert_string_equal(change_of(&verdict.env, "RANK"), "unset");
	verdict_free(&verdict);

	job.task.count = 16;
	evaluate(&job, NULL, &verdict);
	assert_string_equal(change_of(&verdict.env, "RANK"), "1");
	verdict_free(&verdict);
	facts_free(&job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_of_asking_gives_its_gpus),
		cmocka_unit_test(what_cannot_be_read_is_unknown),
		cmocka_unit_test(what_is_unknown_at_submit_is_left_to_the_node),
		cmocka_unit_test(sinfos_rows_give_the_partitions_limits),
		cmocka_unit_test(scontrol_shows_the_whole_nodes_that_sinfo_26_05_does_not),
		cmocka_unit_test(rendezvous_replaces_only_its_own_values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
