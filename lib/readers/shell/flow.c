/* SPDX-License-Identifier: Apache-2.0 */
/* Follows lists, branches and loops. Most bodies are read once, whatever the rounds. */
#include "readers/shell/state.h"

#define ROUNDS_MAX 64

static void run_node(struct shell *shell, const struct node *node);

static void expand_words(struct shell *shell, const struct word *words)
{
	for (const struct word *word = words; word; word = word->next)
		expand_perhaps(shell, word->parts);
}

static void run_apart(struct shell *shell, const struct node *node,
		      void (*run)(struct shell *shell, const struct node *node))
{
	struct flow flow = shell->flow;
	struct scope scope = scope_begin(shell);

	shell->flow.background |= node->background;
	shell->flow.conditional = false;
	shell->flow.is_apart = true;
	run(shell, node);
	scope_end(shell, scope);
	shell->flow = flow;
}

static void run_body(struct shell *shell, const struct node *node)
{
	run_list(shell, node->body);
}

/* Goes back to OUTER, but for what outlasts a branch. */
static void rejoin(struct shell *shell, struct flow outer)
{
	outer.skipped |= shell->flow.skipped;
	outer.may_be_over |= shell->flow.may_be_over;
	outer.failed |= shell->flow.failed;
	outer.over |= shell->flow.over;
	outer.returned |= shell->flow.returned;
	outer.may_have_returned |= shell->flow.may_have_returned;
	outer.exports_all |= shell->flow.exports_all;
	outer.nounset &= shell->flow.nounset;
	shell->flow = outer;
}

/* Is NODE there to decide something, rather than expected to succeed? */
static bool is_test(struct shell *shell, const struct node *node)
{
	static const char *const tests[] = { "[",     "test", "false", "grep", "command", "type",
					     "which", "hash", "let",   "expr", "cmp",	  "diff" };
	const struct part *name = node->words ? node->words->parts : NULL;

	if (node->negated || node->kind != NODE_SIMPLE)
		return true;
	if (!name)
		return false;
	for (size_t i = 0; i < COUNT_OF(tests); i++)
		if (span_is(name->text, tests[i]))
			return true;
	return name->kind != PART_LITERAL || variable_find(shell, name->text)->is_function;
}

/* Runs one link of a chain. `|| exit` and `|| { ...; }` report a failure, and don't make up for it.
 */
static void run_link(struct shell *shell, const struct node *node)
{
	const struct node *next = node->next;
	const bool outer = shell->flow.has_fallback;

	if (next && next->after_failure && next->kind == NODE_SIMPLE)
		shell->flow.has_fallback |= !next->words || !next->words->parts ||
					    !span_is(next->words->parts->text, "exit");
	run_node(shell, node);
	shell->flow.has_fallback = outer;
}

/* In a run of && (or of ||) each command has seen those before it, and any may be the last. */
static const struct node *run_links(struct shell *shell, const struct node *previous)
{
	bool after_failure = previous->next->after_failure;
	struct scope scope = scope_begin(shell);
	struct branch branch = { 0 };

	shell->flow.after_failure = after_failure;
	while (previous->next && previous->next->after_failure == after_failure) {
		const struct change *stage = shell->variables.trail;

		shell->flow.uncertain |= after_failure || is_test(shell, previous);
		run_link(shell, previous = previous->next);
		branch_add_stage(shell, &branch, scope, stage);
	}
	scope_end(shell, scope);
	branch_end(shell, &branch, false);
	return previous;
}

/* Follows the links that decided tests settle, and returns the last one that it ran or passed. */
static const struct node *run_decided(struct shell *shell, const struct node *node)
{
	enum truth truth = condition_decide_one(shell, node);

	run_link(shell, node);
	while (node->next && truth != TRUTH_UNKNOWN && !shell->flow.over) {
		node = node->next;
		if (node->after_failure != (truth == TRUTH_NO))
			continue;
		truth = condition_decide_one(shell, node);
		run_link(shell, node);
	}
	return node;
}

static void run_chain(struct shell *shell, const struct node *chain)
{
	const struct node *node = run_decided(shell, chain->body);
	const struct flow outer = shell->flow;

	shell->flow.conditional = true;
	while (node->next && !outer.over)
		node = run_links(shell, node);
	rejoin(shell, outer);
}

/* A condition that follows the first may not be reached, so what it assigns is unknown. */
static void run_later_condition(struct shell *shell, const struct node *condition)
{
	struct scope scope = scope_begin(shell);
	struct branch branch = { 0 };

	run_list(shell, condition);
	branch_add_arm(shell, &branch, scope);
	branch_end(shell, &branch, false);
}

static enum truth decide_arm(struct shell *shell, const struct node *choice, const struct node *arm)
{
	if (arm->words)
		return condition_match(shell, choice->words, arm->words);
	return arm->condition ? condition_decide(shell, arm->condition) : TRUTH_YES;
}

/* Decided tests rule arms out, and an arm that is sure to run is read like any other list. */
static void run_choice(struct shell *shell, const struct node *choice)
{
	enum truth truth = TRUTH_UNKNOWN;
	struct branch branch = { 0 };
	struct flow outer = shell->flow;
	bool undecided = false;

	expand_words(shell, choice->words);
	for (const struct node *arm = choice->body; arm && truth != TRUTH_YES; arm = arm->next) {
		struct scope scope;

		truth = decide_arm(shell, choice, arm);
		expand_words(shell, arm->words);
		(undecided ? run_later_condition : run_list)(shell, arm->condition);
		undecided |= truth == TRUTH_UNKNOWN;
		if (truth == TRUTH_NO)
			continue;
		if (!undecided) {
			run_list(shell, arm->body);
			return;
		}
		shell->flow.conditional = shell->flow.uncertain = true;
		scope = scope_begin(shell);
		run_list(shell, arm->body);
		branch_add_arm(shell, &branch, scope);
	}
	branch_end(shell, &branch, undecided && truth == TRUTH_YES);
	rejoin(shell, outer);
}

static bool has_a_round(struct shell *shell, const struct node *loop)
{
	struct fields fields = { 0 };

	for (const struct word *word = loop->words; word; word = word->next)
		expand_fields(shell, word->parts, &fields);
	for (size_t i = 0; i < fields.count; i++)
		if (shell_known(fields.items[i]))
			return true;
	return false;
}

/* True if the loop's condition is decided, and says ENTERED of another round. */
static bool is_sure(struct shell *shell, const struct node *loop, bool entered)
{
	return loop->condition && condition_decide(shell, loop->condition) ==
					  (entered == loop->until ? TRUTH_NO : TRUTH_YES);
}

static bool shifts(const struct node *list)
{
	for (const struct node *node = list; node; node = node->next) {
		const struct part *name = node->words ? node->words->parts : NULL;

		if (node->kind == NODE_SIMPLE ? name && span_is(name->text, "shift")
					      : shifts(node->body))
			return true;
	}
	return false;
}

/*
 * Reads a loop over the script's options round by round, while each is sure to run to its end.
 * False after a break or the like, when the condition no longer tells how the loop goes on.
 */
static bool run_option_rounds(struct shell *shell, const struct node *loop)
{
	struct flow *flow = &shell->flow;
	bool whole;

	if (in_loop(flow) || flow->skipped || !shifts(loop->body))
		return true;
	flow->in_round = true;
	for (unsigned round = 0; round < ROUNDS_MAX; round++) {
		if (flow->over || flow->skipped || !is_sure(shell, loop, true))
			break;
		run_list(shell, loop->condition);
		run_list(shell, loop->body);
	}
	flow->in_round = false;
	whole = !flow->skipped;
	flow->skipped = flow->failed || flow->may_have_returned;
	return whole;
}

/* Reads a loop over known words round by round, if all that it does is assign. */
static bool run_assigning_rounds(struct shell *shell, const struct node *loop)
{
	struct fields fields = { 0 };

	if (loop->kind != NODE_FOR || !loop->words || in_loop(&shell->flow) || shell->flow.skipped)
		return false;
	for (const struct node *node = loop->body; node; node = node->next)
		if (node->kind != NODE_SIMPLE || node->words || node->redirects)
			return false;
	for (const struct word *word = loop->words; word; word = word->next)
		expand_fields(shell, word->parts, &fields);
	for (size_t i = 0; i < fields.count; i++)
		if (!shell_known(fields.items[i]) || i == ROUNDS_MAX)
			return false;
	for (size_t i = 0; i < fields.count; i++) {
		variable_set(shell, loop->name, fields.items[i]);
		run_list(shell, loop->body);
	}
	return true;
}

/* The body is read as its first round, after which all that it assigns is unknown. */
static void run_loop(struct shell *shell, const struct node *loop)
{
	bool entered = loop->kind == NODE_FOR && has_a_round(shell, loop);
	struct flow outer = shell->flow;
	struct scope scope = scope_begin(shell);
	struct branch branch = { 0 };

	shell->flow.conditional = shell->flow.repeats = true;
	shell->flow.skipped |= !entered;
	if (loop->kind == NODE_LOOP)
		expand_words(shell, loop->words);
	if (loop->name.at)
		variable_set(shell, loop->name, UNKNOWN_ARGS);
	run_list(shell, loop->condition);
	run_list(shell, loop->body);
	branch_add_arm(shell, &branch, scope);
	branch_end(shell, &branch, false);
	/* A break may leave the enclosing loop too. */
	shell->flow.skipped = shell->flow.failed || shell->flow.may_have_returned ||
			      (in_loop(&outer) && shell->flow.skipped);
	rejoin(shell, outer);
}

struct body body_begin(struct shell *shell)
{
	struct body body = { scope_begin(shell), shell->flow };

	shell->flow = (struct flow){
		.uncertain = true, .conditional = true, .repeats = true, .in_function = true
	};
	shell_forget(shell);
	variable_store(shell, POSITIONAL, (struct value){ span_of(UNKNOWN_ARGS), .local = true });
	return body;
}

void body_end(struct shell *shell, const struct body *body)
{
	scope_end(shell, body->scope);
	shell->flow = body->flow;
}

static void run_node(struct shell *shell, const struct node *node)
{
	shell->line = node->line;
	if (node->kind != NODE_SIMPLE)
		report_redirects(shell, node);
	switch (node->kind) {
	case NODE_SIMPLE:
		run_simple(shell, node);
		break;
	case NODE_CHAIN:
		run_chain(shell, node);
		break;
	case NODE_PIPELINE:
		for (const struct node *stage = node->body; stage; stage = stage->next)
			run_apart(shell, stage, run_node);
		break;
	case NODE_SUBSHELL:
		run_apart(shell, node, run_body);
		break;
	case NODE_CHOICE:
		run_choice(shell, node);
		break;
	case NODE_FOR:
	case NODE_LOOP:
		if (run_assigning_rounds(shell, node))
			break;
		if (run_option_rounds(shell, node) && is_sure(shell, node, false))
			run_list(shell, node->condition);
		else if (!shell->flow.over)
			run_loop(shell, node);
		break;
	case NODE_FUNCTION:
		function_define(shell, node);
		break;
	case NODE_TEST:
		for (const struct word *word = node->words; word; word = word->next)
			(word == node->words ? expand_string : expand_perhaps)(shell, word->parts);
		break;
	case NODE_GROUP:
	case NODE_ARM:
		expand_words(shell, node->words);
		run_body(shell, node);
		break;
	}
}

void run_list(struct shell *shell, const struct node *list)
{
	for (const struct node *node = list; node && !shell->flow.over; node = node->next)
		if (node->background)
			run_apart(shell, node, run_node);
		else
			run_node(shell, node);
}
