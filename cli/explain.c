/* SPDX-License-Identifier: Apache-2.0 */
/* trainrig explain: what a rule is for. The manual's rule reference is its --markdown output. */
#include <getopt.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/explanations.h"
#include "engine/subjects.h"
#include "policy/levels.h"
#include "subjects/layout/framework.h"

static bool has_rule(const struct framework *row, unsigned rule, enum level level)
{
	return (level == LEVEL_REFUSE ? row->refuses : row->warns) & rule;
}

/* The frameworks whose rows have the rule at LEVEL, with versions where their rows differ. */
static void list_frameworks(unsigned rule, enum level level, struct text *out)
{
	for (const struct framework *row = frameworks; row->name; row++) {
		const unsigned after = row > frameworks ? row[-1].until : 0;

		if (!has_rule(row, rule, level))
			continue;
		while (row->until && has_rule(row + 1, rule, level))
			row++;
		text_separate(out, ", ");
		text_add(out, row->name);
		if (after)
			text_printf(out, " (after %u.%u%s", VERSION_ARGS(after),
				    row->until ? ", " : ")");
		if (row->until)
			text_printf(out, "%sup to %u.%u)", after ? "" : " (",
				    VERSION_ARGS(row->until));
	}
	if (has_rule(framework_or_none(NULL), rule, level)) {
		text_separate(out, ", ");
		text_add(out, "jobs that name no framework");
	}
}

static void describe_level(const struct rule *rule, struct text *out)
{
	static const char *const plain[] = { "Only a note.", "Warns.", "Refuses." };
	unsigned bit = layout_rule_bit(rule);

	for (enum level level = LEVEL_REFUSE; bit && level > LEVEL_NOTE; level--) {
		struct text names = { 0 };

		list_frameworks(bit, level, &names);
		if (names.length) {
			text_separate(out, " ");
			text_printf(out, "%s for %s.", level == LEVEL_REFUSE ? "Refuses" : "Warns",
				    text_string(&names));
		}
		text_free(&names);
	}
	if (!bit)
		text_add(out, rule->flags & RULE_OF_SCRIPT
				      ? "Warns. Refuses under --train-check=strict, or if the site "
					"raises it."
				      : plain[rule->level]);
}

static void print_rule(const struct rule *rule, bool markdown)
{
	const struct explanation *explanation = explanation_of(rule->id);
	struct text level = { 0 }, remedy = { 0 };
	int indent = markdown ? 0 : 4;

	describe_level(rule, &level);
	text_printf(&remedy, "To get past it: %s", explanation->remedy);
	printf(markdown ? "## `%s`\n\n" : "%s\n", rule->id);
	cli_print_wrapped(explanation->why, indent, 0);
	putchar('\n');
	cli_print_wrapped(text_string(&level), indent, 0);
	putchar('\n');
	cli_print_wrapped(text_string(&remedy), indent, 0);
	text_free(&level);
	text_free(&remedy);
}

static void print_rules(const char *list, bool markdown)
{
	const struct rule *rule;
	bool first = !markdown;

	for (size_t i = 0; (rule = rule_at(i)); i++) {
		if (!rule_list_fit(list, rule->id, !strchr(list, '*')))
			continue;
		if (!first)
			putchar('\n');
		print_rule(rule, markdown);
		first = false;
	}
}

static void list_rules(void)
{
	const struct rule *rule;

	for (size_t i = 0; (rule = rule_at(i)); i++) {
		const char *why = explanation_of(rule->id)->why, *stop = strstr(why, ". ");

		printf("%-26s %.*s\n", rule->id,
		       (int)(stop ? (size_t)(stop + 1 - why) : strlen(why)), why);
	}
}

int explain_main(int argc, char **argv)
{
	static const struct option options[] = { { "markdown", no_argument, NULL, 'm' },
						 { "help", no_argument, NULL, 'h' },
						 { 0 } };
	const struct rule *rule;
	struct error error;
	int code = getopt_long(argc, argv, ":h", options, NULL);

	for (size_t i = 0; (rule = rule_at(i)); i++)
		if (!explanation_of(rule->id))
			return cli_fail("cli/explanations.c has no row for %s", rule->id);
	if (code == 'h') {
		puts("Usage: trainrig explain [RULE]...\n"
		     "Says why a rule exists, where it applies and how to get past it. RULE is the "
		     "id that\n"
		     "ends a message, or a glob such as 'batch.*'. With none, lists the rules.\n\n"
		     "      --markdown   print every rule, as the manual's rule reference");
	} else if (code == 'm') {
		puts("# Rules\n\nThe output of `trainrig explain --markdown`. A site can change a "
		     "rule's level; see the\n[policy](policy.md).");
		print_rules("*", true);
	} else if (code != -1) {
		return cli_bad_option(code, argv);
	}
	if (code == -1 && optind == argc)
		list_rules();
	for (int i = optind; code == -1 && i < argc; i++) {
		if (rule_list_validate(&policy_schema, argv[i], &error) < 0)
			return cli_fail("%s", error.text);
		if (i > optind)
			putchar('\n');
		print_rules(argv[i], false);
	}
	return EXIT_ACCEPTED;
}
