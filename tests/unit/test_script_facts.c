/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the readers saw crosses a pipe whole. The structs here are filled by position, so a new
 * member doesn't compile until it has a value, and then fails until it has a row in the tables.
 */
#include "model/script_facts.h"
#include "tests/unit/unit.h"

#pragma GCC diagnostic error "-Wmissing-field-initializers"

static const struct value value = { 7, "text", { ORIGIN_YAML, "key", true, { "file", 3 } }, true };
static const struct step step = { STEP_UNKNOWN, 1, 2, 3, 4, 5, 6, true, true, true, true };

static void fill(struct value *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		values[i] = value;
		values[i].number += i;
	}
}

/* The two are alike word by word, but for pointers to equal strings. */
static void assert_alike(const void *sent, const void *got, size_t size)
{
	assert_non_null(got);
	for (size_t at = 0; at < size; at += sizeof(char *)) {
		const char *one, *other;

		memcpy(&one, (const char *)sent + at, sizeof(one));
		memcpy(&other, (const char *)got + at, sizeof(other));
		if (one != other &&
		    ((uintptr_t)one < 1 << 20 || (uintptr_t)other < 1 << 20 || !streq(one, other)))
			fail_msg("the member at byte %zu was lost", at);
	}
}

static void cross(struct script_facts *sent, struct script_facts *got)
{
	struct text records = { 0 };

	script_facts_write(sent, &records);
	script_facts_parse(span_of(text_string(&records)), got);
	text_free(&records);
	script_facts_free(sent);
}

TEST(every_member_of_a_command_crosses)
{
	/* clang-format off */
#define NO_VALUES { { 0, NULL, { 0, NULL, false, { NULL, 0 } }, false } }
#define RUN { "trainer", FRAMEWORK_VLLM, "file", NO_VALUES, true, \
	{ 0, NULL, { 0, NULL, false, { NULL, 0 } }, false }, 2, "obstacle" }
	static struct command command = {
		{ "job.sh", 9 },
		{ 0, 0, 0, 0, 0, 0, 0, false, false, false, false },
		{ 0, 0, 0, 0, 0, 0, 0, false, false, false, false },
		true, true, true, true, true, true, true, true, true, 5, NO_VALUES,
		{ "prefix", "2.8", 208, 1208, true, "alloc" },
		{ "launcher", 3, NO_VALUES, true, true, true, 1, 2, 3, 6 },
		{ RUN, RUN, RUN },
		NULL,
	};
	/* clang-format on */
	struct script_facts sent = { 0 }, got = { 0 };

	command.job = command.step = step;
	fill(command.settings, SETTING_COUNT);
	fill(command.launch.given, LAUNCH_OPTION_COUNT);
	for (enum run_kind kind = 0; kind < RUN_KIND_COUNT; kind++) {
		fill(command.runs[kind].figures, FIGURE_COUNT);
		fill(&command.runs[kind].chunk, 1);
	}
	script_facts_add_command(&sent, &command);
	cross(&sent, &got);
	assert_alike(&command, got.commands, sizeof(command));
	script_facts_free(&got);
}

TEST(every_member_of_an_issue_and_of_a_config_crosses)
{
	static const struct script_issue issue = {
		ISSUE_KIND_COUNT - 1, { "file", 4 }, "name", "two\nlines\tand a tab", NULL
	};
	static struct config config = { "path", true, NO_VALUES, NULL };
	struct script_facts sent = { 0 }, got = { 0 };

	fill(config.figures, FIGURE_COUNT);
	script_facts_add_issue(&sent, &issue);
	script_facts_add_config(&sent, &config);
	cross(&sent, &got);
	assert_alike(&issue, got.issues, sizeof(issue));
	assert_alike(&config, got.configs, sizeof(config));
	script_facts_free(&got);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_member_of_a_command_crosses),
		cmocka_unit_test(every_member_of_an_issue_and_of_a_config_crosses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
