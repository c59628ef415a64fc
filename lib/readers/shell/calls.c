/* SPDX-License-Identifier: Apache-2.0 */
/* Follows functions and sourced files at the place where they are called. */
#include "readers/shell/state.h"

/* A variable as it was before a function made it local. */
struct local {
	struct span name;
	struct value outer;
	struct local *next;
};

struct frame {
	struct local *locals;
	unsigned open_scopes, epoch; /* at the call */
};

/* A body is kept in a variable, so that branches and subshells treat it as they do any other. */
static struct span body_name(struct shell *shell, struct span function)
{
	char *name = shell_take(shell, &shell->scratch, function.length + 2);

	memcpy(name, function.at, function.length);
	name[function.length] = '(';
	return (struct span){ name, function.length + 1 };
}

/* By its text alone, for a call that can't be followed. A file that it sources may exit too. */
static bool may_end_script(struct span body)
{
	return memmem(body.at, body.length, "exit 0", 6) ||
	       memmem(body.at, body.length, "source ", 7) || memmem(body.at, body.length, ". ", 2);
}

void function_define(struct shell *shell, const struct node *node)
{
	struct value body = { span_of(UNKNOWN_ARGS), .lasting = true, .line = node->line };

	if (node->text.length && !shell->flow.skipped) {
		shell_charge(shell, node->text.length / COMPARISON_DISCOUNT);
		body.text.at = memcpy(shell_take(shell, &shell->variables.arena, node->text.length),
				      node->text.at, node->text.length);
		body.text.length = node->text.length;
	}
	variable_store(shell, body_name(shell, node->name), body);
	variable_find(shell, node->name)->is_function = shell->has_functions = true;
	shell->functions_end |= may_end_script(node->text);
	/* A trap that was set earlier may call it at any time. */
	if (shell->has_trap) {
		const struct body anytime = body_begin(shell);

		run_list(shell, node->body);
		body_end(shell, &anytime);
	}
}

static void remember(struct shell *shell, struct frame *frame, struct span name)
{
	struct local *local = shell_take(shell, &shell->variables.arena, sizeof(*local));

	shell_charge(shell, 1);
	*local = (struct local){ span_of(variable_find(shell, name)->name),
				 variable_get(shell, name), frame->locals };
	/* Inside a branch the declaration may not be reached, and the variable stay global. */
	if (shell->variables.open_scopes != frame->open_scopes || shell->flow.skipped)
		local->outer = (struct value){ span_of(UNKNOWN_ARGS), .export = EXPORT_MAYBE };
	frame->locals = local;
}

void function_keep_local(struct shell *shell, struct span name)
{
	struct value value = { span_of(UNKNOWN_ARGS), .local = true };

	if (shell->flow.frame)
		remember(shell, shell->flow.frame, name);
	value.export = variable_get(shell, name).export;
	variable_store(shell, name, value);
}

static void restore(struct shell *shell, const struct frame *frame)
{
	for (const struct local *local = frame->locals; local; local = local->next) {
		struct value outer = local->outer;

		if (shell->variables.epoch != frame->epoch)
			outer = (struct value){ span_of(UNKNOWN_ARGS), .export = EXPORT_MAYBE };
		variable_store(shell, local->name, outer);
	}
}

static void set_arguments(struct shell *shell, struct frame *frame, const char *const *args,
			  size_t count)
{
	remember(shell, frame, POSITIONAL);
	variable_store(shell, POSITIONAL, (struct value){ .local = true });
	variable_set_array(shell, POSITIONAL, args, count, false);
}

static void set_source(struct shell *shell, struct frame *frame, const char *name)
{
	remember(shell, frame, span_of("BASH_SOURCE"));
	variable_store(shell, span_of("BASH_SOURCE"), (struct value){ .local = true });
	variable_set(shell, span_of("BASH_SOURCE"), name);
}

void function_call(struct shell *shell, const struct node *node, const struct fields *words)
{
	struct variable *function = variable_find(shell, span_of(words->items[0]));
	const struct value body = variable_get(shell, body_name(shell, span_of(function->name)));
	struct frame frame = { NULL, shell->variables.open_scopes, shell->variables.epoch };
	struct frame *outer = shell->flow.frame;

	if (!shell_known_span(body.text) || function->is_running) {
		shell->flow.may_be_over |= shell->functions_end;
		if (shell->has_functions)
			shell_forget(shell);
		return;
	}
	for (const struct word *word = node->assignments; word; word = word->next)
		remember(shell, &frame, word->name);
	assign_all(shell, node->assignments, true);
	set_arguments(shell, &frame, words->items + 1, words->count - 1);
	set_source(shell, &frame, UNKNOWN_VALUE);
	shell_charge(shell, body.text.length / 8);
	shell->flow.frame = &frame;
	function->is_running = true;
	shell_include(shell, &(struct shell_file){ NULL, body.text, body.line });
	function->is_running = false;
	shell->flow.frame = outer;
	restore(shell, &frame);
}

void source_file(struct shell *shell, const char *const *args, size_t count)
{
	const struct shell_client *client = shell->client;
	struct frame frame = { NULL, shell->variables.open_scopes, shell->variables.epoch };
	enum shell_source found = SOURCE_UNKNOWN;
	struct shell_file file;

	if (count && client->source)
		found = client->source(client->context, shell, args[0], &file);
	if (found == SOURCE_UNKNOWN)
		shell_forget(shell);
	if (found != SOURCE_FOUND)
		return;
	if (count > 1)
		set_arguments(shell, &frame, args + 1, count - 1);
	set_source(shell, &frame, file.name);
	shell_include(shell, &file);
	restore(shell, &frame);
	/* If the file sets the arguments itself, bash keeps those. */
	if (count > 1 && memmem(file.text.at, file.text.length, "set --", 6))
		variable_set(shell, POSITIONAL, UNKNOWN_ARGS);
}
