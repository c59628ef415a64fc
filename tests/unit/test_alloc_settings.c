/* SPDX-License-Identifier: Apache-2.0 */
/* One string of allocator settings. test_alloc_merge.c has several at once. */
#include "tests/unit/unit.h"

#include "subjects/alloc/alloc.h"
#include "subjects/alloc/keys.h"

struct outcome {
	struct findings findings;
	struct env_changes changes;
};

static struct outcome judge(const char *option)
{
	struct outcome outcome = { 0 };

	alloc_evaluate(&(struct alloc_request){ option }, &outcome.findings, &outcome.changes,
		       NULL);
	return outcome;
}

static void outcome_free(struct outcome *outcome)
{
	findings_free(&outcome->findings);
	env_changes_free(&outcome->changes);
}

static void unescape(char *text)
{
	char *out = text;

	for (; *text; text++) {
		if (text[0] == '\\' && text[1] && strchr("tnr", text[1]))
			*out++ = (char)(*++text == 't' ? '\t' : *text == 'n' ? '\n' : '\r');
		else
			*out++ = *text;
	}
	*out = '\0';
}

static void assert_fix_passes(const char *message)
{
	const char *fix = strstr(message, "; try '");
	struct outcome after;
	char *string;

	if (!fix)
		return;
	fix += strlen("; try '");
	string = strndup(fix, strlen(fix) - 1);
	after = judge(string);
	if (findings_worst(&after.findings) == LEVEL_REFUSE ||
	    finding_of(&after.findings, "alloc.form"))
		fail_msg("%s, but %s", message, after.findings.items[0].message);
	outcome_free(&after);
	free(string);
}

static void check_row(char **columns)
{
	const char *expect = columns[1];
	struct findings inherited = { 0 };
	struct outcome outcome;
	enum level worst;

	unescape(columns[0]);
	outcome = judge(columns[0]);
	worst = findings_worst(&outcome.findings);
	if ((streq(expect, "accept") && worst == LEVEL_REFUSE) ||
	    (streq(expect, "refuse") && worst != LEVEL_REFUSE) ||
	    (streq(expect, "flag") && worst == LEVEL_NOTE))
		fail_msg("%s: expected %s, got %s", columns[0], expect, level_names[worst]);
	for (size_t i = 0; i < outcome.findings.count; i++)
		assert_fix_passes(outcome.findings.items[i].message);
	if (worst == LEVEL_REFUSE)
		assert_int_equal(outcome.changes.count, 0);
	assert_int_equal(alloc_validate(columns[0], NULL), worst == LEVEL_REFUSE ? -1 : 0);

	alloc_check_variable("PYTORCH_HIP_ALLOC_CONF", columns[0], &inherited);
	assert_int_equal(findings_worst(&inherited), worst == LEVEL_NOTE ? worst : LEVEL_WARN);
	findings_free(&inherited);
	outcome_free(&outcome);
}

TEST(every_row_of_the_table_holds)
{
	assert_true(for_each_case("alloc.tsv", check_row) > 100);
}

/* Each case is a string, the rule of its first finding, and how that message ends. */
static void check_messages(const char *const cases[][3], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct outcome outcome = judge(cases[i][0]);
		const struct finding *first = outcome.findings.items;
		size_t ending = strlen(cases[i][2]);

		if (!first || !streq(first->rule->id, cases[i][1]) ||
		    strlen(first->message) < ending ||
		    !streq(first->message + strlen(first->message) - ending, cases[i][2]))
			fail_msg("%s: %s [%s]", cases[i][0], first ? first->message : "no finding",
				 first ? first->rule->id : "");
		outcome_free(&outcome);
	}
}

TEST(evident_faults_get_the_corrected_string)
{
	static const char *const cases[][3] = {
		{ "expandable_segments=True", "alloc.syntax", "try 'expandable_segments:True'" },
		{ "expandable_segments True", "alloc.syntax", "try 'expandable_segments:True'" },
		{ "expandable_segments", "alloc.syntax", "try 'expandable_segments:True'" },
		{ "\"backend:native\"", "alloc.syntax", "try 'backend:native'" },
		{ ",backend::native,,", "alloc.syntax", "try 'backend:native'" },
		{ "export PYTORCH_ALLOC_CONF=backend:native", "alloc.syntax",
		  "try 'backend:native'" },
		{ "max_split_size_mb 128", "alloc.syntax", "try 'max_split_size_mb:128'" },
		{ "max_split_size_mb:64 backend:native", "alloc.syntax", "64,backend:native'" },
		{ "max_split_size_mb:64;backend=native", "alloc.syntax", "64,backend:native'" },
		{ "none,backend=native", "alloc.syntax", "try 'backend:native,none'" },
		{ "roundup_power2_divisions:[256=1;>=2", "alloc.syntax", ":[256:1,>:2]'" },
		{ "expandable_segments:true", "alloc.value", "try 'expandable_segments:True'" },
		{ "expandable_segments:0", "alloc.value", "try 'expandable_segments:False'" },
		{ "backend:cudamallocasync", "alloc.value", "try 'backend:cudaMallocAsync'" },
		{ "max_split_size_mb:<128>", "alloc.value", "try 'max_split_size_mb:128'" },
		{ "garbage_collection_threshold:80%", "alloc.value", "threshold:0.8'" },
		{ "garbage_collection_threshold:0,75", "alloc.value", "threshold:0.75'" },
		{ "per_process_memory_fraction:100", "alloc.value", "fraction:1.0'" },
		{ "per_process_memory_fraction:0,05", "alloc.misread", "fraction:0.05'" },
		{ "expandeable_segments:True", "alloc.key", "try 'expandable_segments:True'" },
		{ "MAX-SPLIT-SIZE-MB:64", "alloc.key", "try 'max_split_size_mb:64'" },
		{ "max_split_size_mb:32GB", "alloc.misread",
		  "32 MiB; try 'max_split_size_mb:32768'" },
		{ "max_split_size_mb:1.5g", "alloc.misread", "try 'max_split_size_mb:1536'" },
		{ "max_split_size_mb:1,024", "alloc.misread", "try 'max_split_size_mb:1024'" },
		{ "max_split_size_mb:1e3", "alloc.misread", "try 'max_split_size_mb:1000'" },
		{ "max_split_size_mb:128.9", "alloc.misread", "try 'max_split_size_mb:128'" },
		{ "roundup_power2_divisions:[1GB:4]", "alloc.misread", ":[1024:4]'" },
		{ "max_split_size_mb:128MiB", "alloc.form", "try 'max_split_size_mb:128'" },
		{ "expandable_segments,True", "alloc.form", "try 'expandable_segments:True'" },
		{ "max_split_size_mb:128;", "alloc.form", "try 'max_split_size_mb:128'" },
		{ "backend:native\r", "alloc.form", "try 'backend:native'" },
	};

	check_messages(cases, COUNT_OF(cases));
}

TEST(other_faults_get_the_cause_and_no_guess)
{
	static const char *const cases[][3] = {
		{ "max_split_size_mb:19", "alloc.value", "at least 20, not 19" },
		{ "max_split_size_mb:32,large_segment_size_mb:64", "alloc.value",
		  "at least 64 (large_segment_size_mb), not 32" },
		{ "max_split_size_mb:18446744073709551616", "alloc.value", "551616'" },
		{ "max_split_size_mb:-1", "alloc.misread", "leave the key out" },
		{ "max_split_size_mb:128 256", "alloc.misread", "into one number" },
		{ "max_split_size_mb:128ish", "alloc.misread", "as 128 MiB" },
		{ "pinned_num_register_threads:256", "alloc.value", "from 1 to 128, not '256'" },
		{ "garbage_collection_threshold:1.5", "alloc.value", "below 1, not '1.5'" },
		{ "expandable_segments:maybe", "alloc.value", "True or False, not 'maybe'" },
		{ "backend:fast", "alloc.value", "native or cudaMallocAsync, not 'fast'" },
		{ "roundup_power2_divisions:[256]", "alloc.value", "a whole number, not ''" },
		{ "roundup_power2_divisions:[256:3]", "alloc.value", "a power of two, not '3'" },
		{ "expandable_segments_reserve_by_class:[a]", "alloc.value", "not '[a]'" },
		{ "$SETTINGS", "alloc.syntax", "key:value, not '$SETTINGS'" },
		{ "expandable_segments_reserve:0,5", "alloc.syntax", "neither a value nor a list" },
		{ "novel:[1", "alloc.syntax", "has no ']'" },
		{ "novel:a]", "alloc.syntax", "neither a value nor a list" },
	};

	check_messages(cases, COUNT_OF(cases));
}

TEST(doubtful_settings_pass_with_a_word)
{
	static const char *const cases[][3] = {
		{ "novel:[a:1,b:2]", "alloc.unknown", "it doesn't know" },
		{ "release_lock_on_npumalloc:True", "alloc.unknown", "other builds stop at it" },
		{ "backend:hipMallocAsync", "alloc.unknown", "works in all" },
		{ "pinned_max_cached_size_mb:8", "alloc.version", "needs PyTorch 2.13 or later" },
		{ "expandable_segments_reserve_by_class:[a:0.5,b:40G]", "alloc.version",
		  "2.15 or later" },
		{ "expandable_segments_reserve:40GB", "alloc.useless", "such as 40G" },
		{ "max_split_size_mb:20", "alloc.version", "needs PyTorch 2.10 or later" },
		{ "max_split_size_mb:2147483648", "alloc.version", "needs PyTorch 2.10 or later" },
		{ "backend:cudaMallocAsync,max_split_size_mb:64", "alloc.useless", "one of them" },
		{ "roundup_power2_divisions:[1024:4,256:2]", "alloc.useless", "sort them" },
		{ "garbage_collection_threshold:0.8", "alloc.useless", "or in the program" },
	};

	check_messages(cases, COUNT_OF(cases));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = judge(cases[i][0]);

		assert_string_equal(env_changes_find(&outcome.changes, "PYTORCH_ALLOC_CONF")->value,
				    cases[i][0]);
		outcome_free(&outcome);
	}
}

TEST(plain_settings_get_no_finding)
{
	static const char *const cases[] = {
		"",
		"none",
		"expandable_segments:True, max_split_size_mb:21,",
		"backend:cudaMallocAsync,expandable_segments:False,pinned_num_register_threads:8",
		"roundup_power2_divisions:[ 256:1, 512:0, >:8 ],backend:native,backend:native",
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = judge(cases[i]);

		assert_int_equal(outcome.findings.count, 0);
		outcome_free(&outcome);
	}
}

TEST(all_faults_are_reported_at_once)
{
	struct outcome outcome = judge("expandable_segment=true;max_split_size_mb:2GB");

	assert_int_equal(outcome.findings.count, 5);
	for (size_t i = 0; i < outcome.findings.count; i++)
		assert_contains(outcome.findings.items[i].message,
				"try 'expandable_segments:True,max_split_size_mb:2048'");
	outcome_free(&outcome);
}

TEST(four_kibibytes_is_the_limit)
{
	struct text string = { 0 };
	struct outcome outcome;

	while (string.length < VALUE_MAX - 20)
		text_add(&string, "backend:native,");
	while (string.length < VALUE_MAX)
		text_add(&string, " ");
	outcome = judge(text_string(&string));
	assert_int_equal(outcome.findings.count, 0);
	assert_string_equal(outcome.changes.items[0].value, "backend:native");
	outcome_free(&outcome);

	text_add(&string, " ");
	outcome = judge(text_string(&string));
	assert_int_equal(finding_of(&outcome.findings, "alloc.size")->level, LEVEL_REFUSE);
	outcome_free(&outcome);
	text_free(&string);
}

TEST(the_policy_and_scripts_get_the_same_check)
{
	struct findings findings = { 0 };
	struct error error;

	assert_int_equal(alloc_validate("max_split_size_mb:64MB,backend=native", &error), -1);
	assert_string_equal(error.text, "PyTorch needs ':' after 'backend', not '='; "
					"try 'max_split_size_mb:64,backend:native'");
	assert_int_equal(alloc_validate("none", &error), 0);
	alloc_check_variable("PYTORCH_NPU_ALLOC_CONF", "=", &findings);
	assert_int_equal(findings.count, 0);
}

TEST(the_manual_lists_every_key)
{
	struct text page = { 0 };

	assert_int_equal(file_read(TOP_SRCDIR "/docs/trainrig.7.in", 1 << 20, &page, NULL), 0);
	for (const struct alloc_key *key = alloc_keys; key->name; key++)
		if (key->since)
			assert_contains(text_string(&page), key->name);
	text_free(&page);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_of_the_table_holds),
		cmocka_unit_test(evident_faults_get_the_corrected_string),
		cmocka_unit_test(other_faults_get_the_cause_and_no_guess),
		cmocka_unit_test(doubtful_settings_pass_with_a_word),
		cmocka_unit_test(plain_settings_get_no_finding),
		cmocka_unit_test(all_faults_are_reported_at_once),
		cmocka_unit_test(four_kibibytes_is_the_limit),
		cmocka_unit_test(the_policy_and_scripts_get_the_same_check),
		cmocka_unit_test(the_manual_lists_every_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
