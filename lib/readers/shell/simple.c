/* SPDX-License-Identifier: Apache-2.0 */
/* Follows a simple command: its assignments and declarations, and the report to the client. */
#include "readers/shell/state.h"

/* A word of the form NAME=value, expanded and not yet assigned. */
struct assignment {
	const struct word *word;
	struct span name;
	bool appends;
	const char *text; /* NULL for an array, or for a declaration that gives no value */
	struct fields elements;
	struct assignment *next;
};

static bool is_literal(const struct part *parts)
{
	for (; parts; parts = parts->next)
		if (parts->kind != PART_LITERAL)
			return false;
	return true;
}

static bool has_braces(const struct part *parts)
{
	for (; parts; parts = parts->next)
		if (parts->kind == PART_LITERAL && !parts->quoted &&
		    memchr(parts->text.at, '{', parts->text.length))
			return true;
	return false;
}

/* X="$X more" is X+=" more", which needs no copy of X. */
static bool extends_itself(struct shell *shell, const struct word *word)
{
	const struct part *first = word->parts;
	struct value old;

	if (!first || first->kind != PART_PARAMETER || first->operation || first->subscript.at ||
	    word->appends || !span_is(first->text, variable_find(shell, word->name)->name))
		return false;
	for (const struct part *part = first->next; part; part = part->next)
		if (part->operand || part->operation || part->kind == PART_OUTPUT ||
		    (part->text.length && *part->text.at == '~'))
			return false;
	old = variable_get(shell, word->name);
	return old.text.at && !old.is_array;
}

static struct assignment expand_assignment(struct shell *shell, const struct word *word,
					   bool at_once)
{
	struct assignment assignment = { word, word->name, word->appends };

	for (const struct word *element = word->elements; element; element = element->next)
		expand_fields(shell, element->parts, &assignment.elements);
	if (at_once && extends_itself(shell, word)) {
		assignment.appends = true;
		assignment.text = expand_assigned(shell, word->parts->next);
	} else if (!word->is_array) {
		assignment.text = expand_assigned(shell, word->parts);
	}
	return assignment;
}

static void assign(struct shell *shell, const struct assignment *assignment)
{
	const struct word *word = assignment->word;
	const char *unknown = UNKNOWN_ARGS;

	if (word && word->subscripted)
		variable_set_array(shell, assignment->name, &unknown, 1, false);
	else if (word && word->is_array)
		variable_set_array(shell, assignment->name, assignment->elements.items,
				   assignment->elements.count, assignment->appends);
	else if (assignment->appends)
		variable_append(shell, assignment->name, assignment->text);
	else if (assignment->text)
		variable_set(shell, assignment->name, assignment->text);
}

void assign_all(struct shell *shell, const struct word *words, bool for_command)
{
	for (const struct word *word = words; word; word = word->next) {
		struct assignment assignment = expand_assignment(shell, word, true);

		if (!for_command && assignment.text && !assignment.appends && !word->subscripted &&
		    variable_set_first(shell, word->name, assignment.text))
			continue;
		assign(shell, &assignment);
		if (for_command)
			variable_export(shell, word->name, EXPORT_YES);
	}
}

struct declaration {
	const char *builtin;
	struct assignment *first, **tail;
	char flags[32]; /* option letters, and + if an attribute is taken away */
};

static bool has_flag(const struct declaration *declaration, const char *letters)
{
	return strpbrk(declaration->flags, letters) != NULL;
}

static void add_declared(struct shell *shell, struct declaration *declaration,
			 struct assignment assignment)
{
	*declaration->tail = NEW(shell, struct assignment);
	**declaration->tail = assignment;
	declaration->tail = &(*declaration->tail)->next;
}

/* An option, a bare name, or an assignment that only expansion made one. */
static void add_field(struct shell *shell, struct declaration *declaration, const char *field)
{
	struct span name = { field, name_length(span_of(field)) };
	const char *after = field + name.length;

	if (shell_known(field) && (*field == '-' || *field == '+'))
		strncat(declaration->flags, field,
			sizeof(declaration->flags) - strlen(declaration->flags) - 1);
	else if (name.length && (!*after || *after == '='))
		add_declared(shell, declaration,
			     (struct assignment){ NULL, name, false, *after ? after + 1 : NULL });
	else if (!shell_known(field) || *after == '[' || *after == '+')
		shell_forget(shell);
}

static bool in_function(const struct shell *shell)
{
	return shell->flow.in_function || shell->flow.frame;
}

static void declare_one(struct shell *shell, const struct declaration *declaration,
			const struct assignment *assignment)
{
	bool exports = streq(declaration->builtin, "export");
	bool freezes = streq(declaration->builtin, "readonly");
	bool has_value = assignment->word || assignment->text;

	if (in_function(shell) && !exports && !freezes && !has_flag(declaration, "g"))
		function_keep_local(shell, assignment->name);
	/* Such attributes change every later assignment, in ways that aren't followed. */
	if (has_flag(declaration, "Ailuc+") ||
	    (has_flag(declaration, "a") && has_value && assignment->text))
		variable_find(shell, assignment->name)->unstable = true;
	assign(shell, assignment);
	if (exports || has_flag(declaration, "x"))
		variable_export(shell, assignment->name,
				has_flag(declaration, "n") ? EXPORT_NO : EXPORT_YES);
	if (freezes || has_flag(declaration, "r")) {
		struct value value = variable_get(shell, assignment->name);

		value.read_only = true;
		variable_store(shell, assignment->name, value);
	}
}

/* export, declare and their like expand all their words before they assign any. */
static void declare(struct shell *shell, const char *builtin, const struct word *words)
{
	struct declaration declaration = { builtin, NULL, &declaration.first };

	for (const struct word *word = words; word; word = word->next) {
		struct fields fields = { 0 };

		if (word->name.at) {
			bool alone = word == words && !word->next && !in_function(shell);
			struct assignment assignment = expand_assignment(shell, word, alone);

			/* Braces are expanded here, unlike in a plain assignment. */
			if (has_braces(word->parts))
				assignment.text = UNKNOWN_ARGS;
			add_declared(shell, &declaration, assignment);
			continue;
		}
		expand_fields(shell, word->parts, &fields);
		if (shell->flow.repeats && !is_literal(word->parts))
			shell_forget(shell);
		for (size_t i = 0; i < fields.count; i++)
			add_field(shell, &declaration, fields.items[i]);
	}
	if (has_flag(&declaration, "fFp") || (streq(builtin, "local") && !in_function(shell)))
		return;
	if (has_flag(&declaration, "n") && !streq(builtin, "export"))
		shell->variables.aliased = true;
	for (const struct assignment *one = declaration.first; one; one = one->next)
		declare_one(shell, &declaration, one);
}

static const char *declaring_builtin(struct span name)
{
	static const char *const builtins[] = { "export", "declare", "typeset", "readonly",
						"local" };

	for (size_t i = 0; i < COUNT_OF(builtins); i++)
		if (span_is(name, builtins[i]))
			return builtins[i];
	return NULL;
}

/* As an argument, NAME=value is a word like any other. */
void expand_argument(struct shell *shell, const struct word *word, struct fields *out)
{
	struct part name = { PART_LITERAL, .text = word->name, .next = word->parts };

	if (word->subscripted || word->is_array) {
		fields_add(shell, out, UNKNOWN_ARGS);
		return;
	}
	name.text.length += word->appends + 1;
	expand_fields(shell, word->name.at ? &name : word->parts, out);
}

static void expand_redirects(struct shell *shell, const struct node *node,
			     struct shell_command *command)
{
	/* The list has the last one first, and that is the one that counts. */
	for (const struct redirect *one = node->redirects; one; one = one->next) {
		const char *text = expand_perhaps(shell, one->parts);

		if (one->kind == REDIRECT_TEXT && !command->input) {
			command->input = text;
		} else if (one->kind >= REDIRECT_WRITE && !command->output) {
			command->output = text;
			command->appends = one->kind == REDIRECT_APPEND;
		}
	}
}

static bool is_function(struct shell *shell, const char *name)
{
	return variable_find(shell, span_of(name))->is_function;
}

/* Returns the text that the command is given to read, or NULL. */
static const char *report(struct shell *shell, const struct node *node, const struct fields *words)
{
	struct shell_command command = { words->items, words->count, node->line };
	struct scope scope;

	expand_redirects(shell, node, &command);
	/* What these expansions assign outlasts the command. */
	for (const struct word *word = node->assignments; word; word = word->next)
		expand_perhaps(shell, word->parts);
	scope = scope_begin(shell);
	assign_all(shell, node->assignments, true);
	command.background = shell->flow.background;
	command.in_main_shell = !shell->flow.is_apart;
	command.typed =
		node->words && !node->words->name.at && node->words->parts->kind == PART_LITERAL;
	command.is_function = words->count && is_function(shell, words->items[0]);
	command.certain = shell_is_certain(shell) && !command.is_function;
	shell->client->command(shell->client->context, shell, &command);
	scope_end(shell, scope);
	if (shell->end != SHELL_FINISHED)
		shell_stop(shell, shell->end);
	return command.input;
}

void report_redirects(struct shell *shell, const struct node *node)
{
	struct node bare = { .line = node->line, .redirects = node->redirects };

	if (node->redirects)
		report(shell, &bare, &(struct fields){ 0 });
}

static void follow_effects(struct shell *shell, const struct node *node, const struct fields *words,
			   const char *input, bool computed)
{
	const char *name = words->items[0];
	bool only_input = node->redirects && !node->redirects->next && !node->assignments;

	shell->line = node->line;
	if (is_function(shell, name)) {
		function_call(shell, node, words);
	} else if (streq(name, UNKNOWN_ARGS) ||
		   (shell->has_functions && !shell_known(name) && !strchr(name, '/')) ||
		   (node->assignments &&
		    (streq(name, "eval") || streq(name, "source") || streq(name, ".")))) {
		shell_forget(shell);
	} else if (!only_input || !run_whole_read(shell, words, input)) {
		run_builtin(shell, words->items, words->count, computed);
	}
}

void run_simple(struct shell *shell, const struct node *node)
{
	const struct word *first = node->words;
	const char *builtin = NULL;
	struct fields words = { 0 };
	bool computed = false;

	if (first && !first->parts->next && first->parts->kind == PART_LITERAL &&
	    !first->parts->quoted && !node->assignments)
		builtin = declaring_builtin(first->parts->text);
	if (builtin) {
		declare(shell, builtin, first->next);
		report_redirects(shell, node);
		return;
	}
	for (const struct word *word = first; word; word = word->next) {
		expand_argument(shell, word, &words);
		computed |= !is_literal(word->parts);
	}
	if (!words.count) {
		assign_all(shell, node->assignments, false);
		report_redirects(shell, node);
		return;
	}
	follow_effects(shell, node, &words, report(shell, node, &words), computed);
	/* If the words may all be empty, the assignments may be the shell's own. */
	if (streq(words.items[0], UNKNOWN_VALUE))
		for (const struct word *word = node->assignments; word; word = word->next)
			variable_set(shell, word->name, UNKNOWN_ARGS);
}
