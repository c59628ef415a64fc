/* SPDX-License-Identifier: Apache-2.0 */
/* Needs, the report's text form, verdicts and records. */
#include "tests/unit/jobs.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "node/job_record.h"
#include "slurm/job_env.h"
#include "subjects/gpu/signs.h"

static struct gpu_report report, copy;

static void play_h100s(size_t count, enum gpu_level level)
{
	const enum gpu_outcome outcome = level >= GPU_ACTIVE ? GPU_PASSED : GPU_NOT_RUN;

	report = (struct gpu_report){ level, .cuda = VERSION_OF(13, 0), .driver = "580.65" };
	for (unsigned i = 0; i < count; i++)
		report.gpus[report.count++] =
			(struct gpu){ i,       i,      0,	VERSION_OF(9, 0), 85520809984,
				      "GPU-1", "H100", outcome, outcome };
}

static struct gpu_needs needs_of(const char *list)
{
	struct gpu_needs needs;

	assert_int_equal(gpu_needs_parse(list, &needs, NULL), 0);
	return needs;
}

/* Each finding as "level rule: message", a line each. Lasts until the next call. */
static const char *judged(const char *list)
{
	static char result[2048];
	const struct gpu_needs needs = needs_of(list);
	struct findings findings = { 0 };
	struct text text = { 0 };

	gpu_judge_job(&(struct gpu_facts){ &report }, "n1", list ? &needs : NULL, &findings);
	for (size_t i = 0; i < findings.count; i++)
		text_printf(&text, "%s %s: %s\n", level_names[findings.items[i].level],
			    findings.items[i].rule->id, findings.items[i].message);
	snprintf(result, sizeof(result), "%s", text_string(&text));
	text_free(&text);
	findings_free(&findings);
	return result;
}

TEST(needs_are_read)
{
	struct gpu_needs needs = needs_of("tma, cc=9.0,mem=80G,cuda=12.4,nccl");

	assert_true(needs.tma && needs.nccl);
	assert_int_equal(needs.cc, VERSION_OF(9, 0));
	assert_int_equal(needs.cuda, VERSION_OF(12, 4));
	assert_int_equal(needs.memory, 80000000000);
	assert_int_equal(needs_of("mem=1G,mem=2GiB").memory, 2ULL << 30);
	assert_int_equal(gpu_needs_level(&needs), GPU_NCCL);
	needs = needs_of("tma,nccl=no");
	assert_int_equal(gpu_needs_level(&needs), GPU_ACTIVE);
}

TEST(bad_needs_are_named)
{
	static const char *const cases[][2] = {
		{ "", "unknown key ''; expected tma, cc, mem, cuda or nccl" },
		{ "tma,", "unknown key ''; expected tma, cc, mem, cuda or nccl" },
		{ "ncl", "the nearest is 'nccl'" },
		{ "cc", "cc needs a value" },
		{ "cc=90", "such as 9.0" },
		{ "cuda=0", "or 12.4" },
		{ "mem=80", "such as 80G" },
		{ "mem=0G", "such as 80G" },
		{ "mem=1.5G", "such as 80G" },
		{ "mem=99999999999T", "such as 80G" },
		{ "tma=perhaps", "tma is 'perhaps': expected" },
	};
	struct gpu_needs needs;
	struct error error;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(gpu_needs_parse(cases[i][0], &needs, &error), -1);
		assert_contains(error.text, cases[i][1]);
		assert_false(needs.tma);
	}
}

TEST(gpu_cc_refuses_only_what_it_rules_out)
{
	static const struct {
		const char *needs;
		unsigned cc;
		size_t findings;
	} cases[] = {
		{ "tma", 0, 0 },
		{ "tma", VERSION_OF(8, 9), 1 },
		{ "tma,cc=9.0", VERSION_OF(9, 0), 0 },
		{ "tma,cc=10.0", VERSION_OF(9, 0), 1 },
		{ "mem=900G", VERSION_OF(7, 0), 0 },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char text[64] = "", words[64];
		struct verdict verdict;
		struct policy site;

		if (cases[i].cc)
			snprintf(text, sizeof(text), "[site]\ngpu_cc = %u.%u\n",
				 VERSION_ARGS(cases[i].cc));
		assert_int_equal(policy_parse(&policy_schema, "p", span_of(text), &site), 0);
		snprintf(words, sizeof(words), "--train-gpu=%s", cases[i].needs);
		verdict = judge_words(&site, words, NULL);
		assert_int_equal(verdict.findings.count, cases[i].findings);
		verdict_free(&verdict);
		policy_close(&site);
	}
}

/* The messages for a job with these FEATURES, under a [site] with these KEYS. */
static const char *judged_features(struct facts job, unsigned features, const char *keys)
{
	static char result[1024];
	struct text messages = { 0 };
	struct verdict verdict;
	struct policy site;
	char text[128];

	snprintf(text, sizeof(text), "[site]\n%s\n", keys);
	assert_int_equal(policy_parse(&policy_schema, "p", span_of(text), &site), 0);
	job.gpu_features = features;
	job_add_words(&job, "--gres=gpu:2");
	evaluate(&job, &site, &verdict);
	for (size_t i = 0; i < verdict.findings.count; i++) {
		assert_string_equal(verdict.findings.items[i].rule->id, "gpu.feature");
		assert_int_equal(verdict.findings.items[i].level, LEVEL_WARN);
		text_printf(&messages, "%s\n", verdict.findings.items[i].message);
	}
	snprintf(result, sizeof(result), "%s", text_string(&messages));
	text_free(&messages);
	verdict_free(&verdict);
	policy_close(&site);
	facts_free(&job);
	return result;
}

TEST(a_trainers_features_warn_on_an_old_gpu)
{
	const struct facts submit = { STAGE_SUBMIT };
	const struct facts step = { STAGE_STEP, .allocation.node = "n1", .gpus = { &report } };
	const unsigned all = BIT(GPU_FEATURE_COUNT) - 1;

	assert_string_equal(judged_features(submit, BIT(GPU_FEATURE_TF32),
					    "gpu_cc = 7.5\nrefuse = gpu.feature"),
			    "the trainer's tf32 needs compute capability 8.0, but the job's GPUs "
			    "have 7.5\n");
	assert_string_equal(judged_features(submit, all, "gpu_cc = 8.0"), "");
	assert_string_equal(judged_features(submit, all, ""), "");
	assert_string_equal(judged_features(submit, 0, "gpu_cc = 7.0"), "");
	play_h100s(2, GPU_PASSIVE);
	assert_string_equal(judged_features(step, all, ""), "");
	report.gpus[1].cc = VERSION_OF(7, 0);
	assert_contains(judged_features(step, all, ""),
			"bf16 needs compute capability 8.0, but the job's GPUs have 7.0");
	assert_contains(judged_features(step, all, ""), "FlashAttention");
}

TEST(features_travel_with_a_job_that_has_no_options)
{
	struct facts sent = { .gpu_features = BIT(GPU_FEATURE_FLASH_ATTENTION) }, got = { 0 };
	struct env_changes changes = { 0 };
	char variable[80];

	job_env_write(&sent, &changes);
	snprintf(variable, sizeof(variable), JOB_ENV_GPU_FEATURES "=%s",
		 env_changes_value(&changes, JOB_ENV_GPU_FEATURES));
	job_env_read_config((char *[]){ variable, NULL }, &got);
	assert_int_equal(got.gpu_features, sent.gpu_features);
	job_env_clear((char *[]){ variable, NULL }, &changes);
	assert_null(env_changes_value(&changes, JOB_ENV_GPU_FEATURES));
	env_changes_free(&changes);
}

TEST(needs_are_minimums)
{
	play_h100s(8, GPU_ACTIVE);
	assert_string_equal(judged("tma,cc=9.0,mem=85520M,cuda=13.0"), "");
	assert_string_equal(
		judged("mem=85521M"),
		"refuse gpu.memory: n1: GPU 0 (GPU-1, and 7 more), H100, has 85.5 GB of memory, "
		"but the job needs 85.6 GB\n");
	assert_contains(judged("cc=9.1"), "refuse gpu.capability");
	assert_contains(judged("cuda=13.1"), "warn gpu.version");
}

TEST(a_gap_fails_only_the_need_that_it_hides)
{
	play_h100s(2, GPU_ACTIVE);
	report.gpus[1].active = report.gpus[1].tma = GPU_NOT_RUN;
	gpu_report_add(&report, 1, GPU_TIMED_OUT, "slow");
	assert_string_equal(judged("cc=9.0,mem=80G"),
			    "warn gpu.unchecked: n1: GPU 1 (GPU-1) was not fully checked: slow\n");
	assert_contains(judged("tma"), "refuse gpu.unchecked: n1: the job's need 'tma'");

	play_h100s(0, GPU_NCCL);
	assert_contains(judged("mem=1G"), "need 'mem'");
	assert_contains(judged("nccl"), "need 'nccl'");
	assert_null(strstr(judged("cuda=12.0"), "refuse"));
}

TEST(a_shared_gpu_is_judged_by_its_compute_capability)
{
	play_h100s(1, GPU_NCCL);
	report.collective = report.gpus[0].active = GPU_SKIPPED;
	report.gpus[0].tma = GPU_NOT_RUN;
	assert_string_equal(judged("tma"), "");
	assert_contains(judged("nccl"), "warn gpu.unchecked");
	report.gpus[0].cc = VERSION_OF(8, 0);
	assert_contains(judged("tma"), "refuse gpu.capability");
}

/* Whether the prolog drains for the report, under a [site] with these KEYS. */
static bool drains(const char *keys)
{
	const struct facts job = { STAGE_PROLOG, .allocation = { "n1", .nodes = 1, .node_gpus = 1 },
				   .gpus = { &report } };
	struct verdict verdict;
	struct policy site;
	char text[256];
	bool refused;

	snprintf(text, sizeof(text), "[site]\n%s\n", keys);
	assert_int_equal(policy_parse(&policy_schema, "p", span_of(text), &site), 0);
	evaluate(&job, &site, &verdict);
	refused = verdict_refuses(&verdict);
	verdict_free(&verdict);
	policy_close(&site);
	return refused;
}

TEST(only_a_repeated_fault_can_drain_and_only_wrong_data_stops_a_plain_job)
{
	for (int symptom = 0; symptom < GPU_SYMPTOM_COUNT; symptom++) {
		const struct gpu_symptom_row *row = &gpu_symptoms[symptom];

		assert_true(row->words && gpu_rules[row->rule].id);
		assert_false(row->weight == GPU_FAULT &&
			     (row->rule == GPU_RULE_TMA || row->rule == GPU_RULE_BUSY ||
			      row->rule == GPU_RULE_UNCHECKED));
		for (int repeated = 0; repeated < 2; repeated++) {
			play_h100s(1, GPU_ACTIVE);
			gpu_report_add(&report, 0, symptom, "seen");
			report.signs[0].repeated = repeated;
			assert_int_equal(drains("gpu_fault = drain"),
					 repeated && row->weight == GPU_FAULT);
			assert_int_equal(drains("gpu_fault = drain\nrefuse = *"),
					 (repeated && row->weight == GPU_FAULT) ||
						 row->weight == GPU_WEAR);
			assert_false(drains("refuse = *"));
			assert_false(drains("gpu_fault = drain\nmode = warn"));
			assert_false(drains("gpu_fault = drain\n[scope open]\naccounts = "
					    "a\ngpu_fault = report"));
			assert_int_equal(strstr(judged(NULL), "refuse") != NULL,
					 repeated && (symptom == GPU_WRONG_DATA ||
						      symptom == GPU_WRONG_SUMS));
		}
	}
}

TEST(a_report_survives_its_text_form_and_no_part_of_one_passes)
{
	struct text first = { 0 }, second = { 0 };

	play_h100s(3, GPU_NCCL);
	snprintf(report.gpus[1].name, sizeof(report.gpus[1].name), "a\tb\nend\n\xff");
	report.gpus[2] = (struct gpu){ 2, 5, 7 };
	for (int symptom = 0; symptom < GPU_SYMPTOM_COUNT; symptom++)
		gpu_report_add(&report, symptom % 4 - 1, symptom, "%s", symptom % 2 ? "why" : "");
	report.signs[3].repeated = true;
	gpu_report_write(&report, &first);
	assert_int_equal(gpu_report_parse(span_of(first.data), &copy, NULL), 0);
	assert_string_equal(copy.gpus[1].name, "a?b?end??");
	assert_int_equal(copy.sign_count, GPU_SYMPTOM_COUNT);
	assert_true(copy.signs[3].repeated && copy.signs[0].gpu == GPU_WHOLE_NODE);
	gpu_report_write(&copy, &second);
	assert_string_equal(first.data, second.data);
	for (size_t length = 0; length + 1 < first.length; length++)
		assert_int_equal(gpu_report_parse((struct span){ first.data, length }, &copy, NULL),
				 -1);
	assert_int_equal(
		gpu_report_parse(span_of("node\tactive\tpassed\t0\nsign\tlost\t1\t1\nend\n"), &copy,
				 NULL),
		-1);
	text_free(&first);
	text_free(&second);
}

TEST(a_report_of_version_1_opens_whole)
{
	static const char text[] = "node\tactive\tnot run\t13000\t580.65\n"
				   "gpu\t3\t2\t0\t9000\t80\tfailed\tnot run\tGPU-1\tH100\n"
				   "sign\tunresolved\t1\t1\twhy\nend\n";

	assert_int_equal(gpu_report_parse(span_of(text), &copy, NULL), 0);
	assert_string_equal(copy.driver, "580.65");
	assert_string_equal(copy.gpus[0].name, "H100");
	assert_true(!copy.other_lost && !copy.gpus[0].pci[0]);
	assert_int_equal(copy.signs[0].symptom, GPU_UNRESOLVED);
}

TEST(a_record_is_kept_by_node_and_job_where_users_cannot_change_it)
{
	char dir[] = "/tmp/trainrig-record.XXXXXX", node[64], path[80];
	struct job_record in = { { "n1", "gpu", "a\nb", 1, 2 }, &report }, out;
	struct error error;
	mode_t mask = umask(077);
	struct stat info;

	assert_non_null(mkdtemp(dir));
	snprintf(node, sizeof(node), "%s/n1", dir);
	snprintf(path, sizeof(path), "%s/job-7", node);
	play_h100s(2, GPU_ACTIVE);
	assert_int_equal(job_record_write(dir, "n1", 7, &in, &error), 0);
	umask(mask);
	assert_true(stat(node, &info) == 0 && (info.st_mode & 0777) == 0755);
	assert_int_equal(job_record_read(dir, "n1", 7, &out, &error), 0);
	assert_string_equal(out.allocation.partition, "gpu");
	assert_true(out.allocation.node_gpus == 2 && out.allocation.nodes == 1 &&
		    out.report->count == 2);
	job_record_free(&out);

	assert_true(job_record_read(dir, "n2", 7, &out, &error) < 0 && errno == ENOENT);
	assert_true(job_record_read(dir, "n1", 8, &out, &error) < 0 && errno == ENOENT);
	assert_int_equal(job_record_write(dir, "../n1", 7, &in, &error), -1);
	assert_int_equal(chmod(path, 0666), 0);
	assert_true(job_record_read(dir, "n1", 7, &out, &error) < 0 && errno == EPERM);

	assert_int_equal(job_record_write(dir, "n1", 7, &(struct job_record){ 0 }, &error), 0);
	assert_int_equal(job_record_read(dir, "n1", 7, &out, &error), 0);
	assert_true(!out.allocation.partition && !out.report && !out.allocation.nodes);
	job_record_free(&out);
	assert_int_equal(truncate(path, 5), 0);
	assert_true(job_record_read(dir, "n1", 7, &out, &error) < 0 && errno == EINVAL);
	job_record_remove(dir, "n1", 7);
	assert_true(rmdir(node) == 0 && rmdir(dir) == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(needs_are_read),
		cmocka_unit_test(bad_needs_are_named),
		cmocka_unit_test(gpu_cc_refuses_only_what_it_rules_out),
		cmocka_unit_test(a_trainers_features_warn_on_an_old_gpu),
		cmocka_unit_test(features_travel_with_a_job_that_has_no_options),
		cmocka_unit_test(needs_are_minimums),
		cmocka_unit_test(a_gap_fails_only_the_need_that_it_hides),
		cmocka_unit_test(a_shared_gpu_is_judged_by_its_compute_capability),
		cmocka_unit_test(
			only_a_repeated_fault_can_drain_and_only_wrong_data_stops_a_plain_job),
		cmocka_unit_test(a_report_survives_its_text_form_and_no_part_of_one_passes),
		cmocka_unit_test(a_report_of_version_1_opens_whole),
		cmocka_unit_test(a_record_is_kept_by_node_and_job_where_users_cannot_change_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
