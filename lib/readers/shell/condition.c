/* SPDX-License-Identifier: Apache-2.0 */
/* Decides the plainest tests, such as [ -n "$IMAGE" ] on a known value. */
#include <fnmatch.h>

#include "readers/shell/state.h"

static enum truth truth_of(bool holds)
{
	return holds ? TRUTH_YES : TRUTH_NO;
}

static enum truth compare_numbers(const char *left, const char *relation, const char *right)
{
	/* Whether each holds for less, equal and greater. */
	static const struct {
		const char *name;
		bool holds[3];
	} relations[] = {
		{ "-lt", { true, false, false } }, { "-le", { true, true, false } },
		{ "-eq", { false, true, false } }, { "-ne", { true, false, true } },
		{ "-ge", { false, true, true } },  { "-gt", { false, false, true } },
	};
	uint64_t a, b;

	/* [[ ]] reads a leading zero as octal, and [ ] doesn't. */
	if (parse_number(span_of(left), 0, COUNT_MAX, &a, NULL) < 0 || (a && *left == '0') ||
	    parse_number(span_of(right), 0, COUNT_MAX, &b, NULL) < 0 || (b && *right == '0'))
		return TRUTH_UNKNOWN;
	for (size_t i = 0; i < COUNT_OF(relations); i++)
		if (streq(relation, relations[i].name))
			return truth_of(relations[i].holds[(a >= b) + (a > b)]);
	return TRUTH_UNKNOWN;
}

static enum truth decide_words(const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!shell_known(words[i]) && !(count < 3 && streq(words[i], UNKNOWN_WORD)))
			return TRUTH_UNKNOWN;
	if (count < 2)
		return truth_of(count && *words[0]);
	if (count == 2 && (streq(words[0], "-n") || streq(words[0], "-z")))
		return truth_of(!*words[1] == streq(words[0], "-z"));
	if (count != 3)
		return TRUTH_UNKNOWN;
	if (!streq(words[1], "=") && !streq(words[1], "==") && !streq(words[1], "!="))
		return compare_numbers(words[0], words[1], words[2]);
	return truth_of(streq(words[0], words[2]) != streq(words[1], "!="));
}

static enum truth negate(enum truth truth, bool negated)
{
	return negated && truth != TRUTH_UNKNOWN ? truth_of(truth == TRUTH_NO) : truth;
}

/* What `first || second` gives, or with EITHER false, `first && second`. */
static enum truth join(enum truth first, bool either, enum truth second)
{
	if (first == truth_of(either) || second == truth_of(either))
		return truth_of(either);
	return first == TRUTH_UNKNOWN ? first : second;
}

/* Quoted wildcards and extended patterns are not followed. */
static enum truth match(struct shell *shell, const char *subject, const struct part *parts)
{
	const char *pattern = expand_assigned(shell, parts);

	if (!shell_known(subject) || !shell_known(pattern) || strpbrk(pattern, "[(\\"))
		return TRUTH_UNKNOWN;
	for (const struct part *part = parts; part; part = part->next) {
		struct part alone = *part;

		alone.next = NULL;
		if (part->quoted && strpbrk(expand_string(shell, &alone), "*?"))
			return TRUTH_UNKNOWN;
	}
	shell_charge(shell, strlen(subject) * strlen(pattern) / COMPARISON_DISCOUNT);
	return truth_of(fnmatch(pattern, subject, 0) == 0);
}

static bool is_operator(const struct word *word, const char *spelling)
{
	const struct part *part = word ? word->parts : NULL;

	return part && part->kind == PART_LITERAL && !part->quoted && !part->next &&
	       span_is(part->text, spelling);
}

/* Takes one test off *REST, the words of a [[ ]], up to the next && or ||. */
static enum truth decide_term(struct shell *shell, const struct word **rest)
{
	const bool negated = is_operator(*rest, "!");
	const struct word *word = negated ? (*rest)->next : *rest, *last = NULL;
	struct fields words = { 0 };

	for (; word && !is_operator(word, "&&") && !is_operator(word, "||"); word = word->next)
		fields_add(shell, &words, expand_assigned(shell, (last = word)->parts));
	*rest = word;
	if (last && words.count == 3 &&
	    (streq(words.items[1], "=") || streq(words.items[1], "==") ||
	     streq(words.items[1], "!=")))
		return negate(match(shell, words.items[0], last->parts),
			      negated != streq(words.items[1], "!="));
	return negate(decide_words(words.items, words.count), negated);
}

static enum truth decide_test(struct shell *shell, const struct word *rest)
{
	enum truth any = TRUTH_NO, all = decide_term(shell, &rest);

	while (rest) {
		if (is_operator(rest, "||")) {
			any = join(any, true, all);
			all = TRUTH_YES;
		}
		rest = rest->next;
		all = join(all, false, decide_term(shell, &rest));
	}
	return join(any, true, all);
}

/* getopts OPTIONS NAME fails if the script has no arguments. */
static enum truth decide_getopts(struct shell *shell, const struct word *args)
{
	const struct value given = variable_get(shell, POSITIONAL);

	if (args && args->next && !args->next->next && given.is_array && !given.text.length)
		return TRUTH_NO;
	return TRUTH_UNKNOWN;
}

static enum truth decide_command(struct shell *shell, const struct node *node)
{
	const bool bracketed = is_operator(node->words, "[");
	struct fields words = { 0 };
	bool negated;

	if (is_operator(node->words, "getopts"))
		return decide_getopts(shell, node->words->next);
	if (!bracketed && !is_operator(node->words, "test"))
		return TRUTH_UNKNOWN;
	for (const struct word *word = node->words->next; word; word = word->next)
		expand_argument(shell, word, &words);
	if (!words.count || (bracketed && !streq(words.items[--words.count], "]")))
		return TRUTH_UNKNOWN;
	negated = words.count > 2 && streq(words.items[0], "!") && words.items[1][0] != '=' &&
		  !streq(words.items[1], "!=");
	return negate(decide_words(words.items + negated, words.count - negated), negated);
}

static enum truth decide_node(struct shell *shell, const struct node *node)
{
	const char *number;
	enum truth truth;

	if (node->kind == NODE_SIMPLE)
		return decide_command(shell, node);
	if (node->kind == NODE_CHAIN) {
		truth = condition_decide_one(shell, node->body);
		/* A link that is no decided test may change what the next one sees. */
		for (node = node->body->next; node && truth != TRUTH_UNKNOWN; node = node->next)
			if (node->after_failure == (truth == TRUTH_NO))
				truth = condition_decide_one(shell, node);
		return truth;
	}
	if (node->kind != NODE_TEST || node->compound)
		return TRUTH_UNKNOWN;
	if (!node->is_arithmetic)
		return decide_test(shell, node->words);
	number = expand_string(shell, node->words->parts);
	return shell_known(number) ? truth_of(!streq(number, "0")) : TRUTH_UNKNOWN;
}

enum truth condition_decide_one(struct shell *shell, const struct node *node)
{
	const struct flow flow = shell->flow;
	struct scope scope;
	enum truth truth;

	if (node->background || node->redirects || flow.repeats)
		return TRUTH_UNKNOWN;
	scope = scope_begin(shell);
	truth = negate(decide_node(shell, node), node->negated);
	/* A test that assigns is more than its answer. */
	if (shell->variables.trail != scope.trail)
		truth = TRUTH_UNKNOWN;
	scope_end(shell, scope);
	shell->flow = flow;
	return truth;
}

enum truth condition_decide(struct shell *shell, const struct node *list)
{
	return list->next ? TRUTH_UNKNOWN : condition_decide_one(shell, list);
}

enum truth condition_match(struct shell *shell, const struct word *subject,
			   const struct word *patterns)
{
	const struct scope scope = scope_begin(shell);
	const char *text = expand_assigned(shell, subject->parts);
	enum truth truth = TRUTH_NO;

	for (; patterns; patterns = patterns->next)
		truth = join(truth, true, match(shell, text, patterns->parts));
	if (shell->flow.repeats || shell->variables.trail != scope.trail)
		truth = TRUTH_UNKNOWN;
	scope_end(shell, scope);
	return truth;
}
