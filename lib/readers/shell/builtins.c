/* SPDX-License-Identifier: Apache-2.0 */
/* The builtins that change variables or the flow of control. */
#include "readers/shell/state.h"

struct call {
	const char *const *args; /* after the builtin's name */
	size_t count;
	bool computed;
};

static void blur(struct shell *shell, const char *word)
{
	size_t length = name_length(span_of(word));

	if (length && (!word[length] || word[length] == '['))
		variable_set(shell, (struct span){ word, length }, UNKNOWN_ARGS);
}

/* Any word that could be a name is taken for one. The last is a name for certain. */
static void blur_names(struct shell *shell, struct call call)
{
	for (size_t i = 0; i < call.count; i++)
		blur(shell, call.args[i]);
	if (call.count && !shell_known(call.args[call.count - 1]))
		shell_forget(shell);
}

/* Trims TEXT as read does. False where a hole at one end, if empty, would bare further blanks. */
static bool trim_document(struct span *text)
{
	const char *start = text->at, *end = start + text->length;

	while (start < end && is_blank(*start))
		start++;
	while (start < end && is_blank(end[-1]))
		end--;
	*text = (struct span){ start, (size_t)(end - start) };
	while (start < end && is_mark(*start))
		start++;
	while (start < end && is_mark(end[-1]))
		end--;
	return start == end || (!is_blank(*start) && !is_blank(end[-1]));
}

bool run_whole_read(struct shell *shell, const struct fields *words, const char *input)
{
	const char *const *word = words->items;
	const size_t count = words->count;
	struct span text = span_of(input), name = span_of(word[count - 1]);
	bool raw_to_the_end = (count == 4 && streq(word[1], "-rd")) ||
			      (count == 5 && streq(word[1], "-r") && streq(word[2], "-d"));

	if (!input || !streq(word[0], "read") || !raw_to_the_end || word[count - 2][0] ||
	    !name.length || name_length(name) != name.length || !default_separators(shell) ||
	    !trim_document(&text))
		return false;
	variable_set(shell, name, shell_copy(shell, text));
	return true;
}

static void run_printf(struct shell *shell, struct call call)
{
	const char *joined = call.count ? after_prefix(call.args[0], "-v") : NULL;

	if (joined && *joined)
		blur_names(shell, (struct call){ &joined, 1 });
	else if (joined && call.count > 1)
		blur_names(shell, (struct call){ call.args + 1, 1 });
}

static void run_getopts(struct shell *shell, struct call call)
{
	if (call.count > 1)
		blur_names(shell, (struct call){ call.args + 1, 1 });
}

static void run_unset(struct shell *shell, struct call call)
{
	if (call.computed && shell->flow.repeats)
		shell_forget(shell);
	/* Unless a variable has the name, this removes a function. */
	for (size_t i = 0; i < call.count; i++)
		if (variable_find(shell, span_of(call.args[i]))->is_function)
			variable_find(shell, span_of(call.args[i]))->is_running = true;
	for (size_t i = 0; i < call.count && !streq(call.args[i], "-f"); i++) {
		struct span name = span_of(call.args[i]);

		if (!shell_known(call.args[i]) && name.at[name_length(name)] != '[')
			shell_forget(shell);
		else if (name_length(name) == name.length)
			variable_set(shell, name, NULL);
		else
			variable_set(shell, (struct span){ name.at, name_length(name) },
				     UNKNOWN_ARGS);
	}
}

static void run_let(struct shell *shell, struct call call)
{
	int64_t value;

	for (size_t i = 0; i < call.count; i++)
		arithmetic_evaluate(shell, call.args[i], &value);
}

static void run_shift(struct shell *shell, struct call call)
{
	struct value value = variable_get(shell, POSITIONAL);
	uint64_t count = 1;
	bool known = value.is_array && !shell->flow.skipped &&
		     (!call.count || parse_number(span_of(call.args[0]), 0, 99, &count, NULL) == 0);

	for (; known && count; count--) {
		const char *end = memchr(value.text.at, MARK_END, value.text.length);
		size_t length = end ? (size_t)(end - value.text.at) : 0;

		/* bash shifts nothing if there are too few. */
		if (!end)
			return;
		known = shell_known_span((struct span){ value.text.at, length });
		value.text = (struct span){ end + 1, value.text.length - length - 1 };
	}
	if (known)
		variable_store(shell, POSITIONAL, value);
	else
		variable_set(shell, POSITIONAL, UNKNOWN_ARGS);
}

static void run_set(struct shell *shell, struct call call)
{
	size_t i = 0;

	for (; i < call.count && (call.args[i][0] == '-' || call.args[i][0] == '+'); i++) {
		const char *option = call.args[i], *name = "";

		if (streq(option, "--")) {
			variable_set_array(shell, POSITIONAL, call.args + i + 1, call.count - i - 1,
					   false);
			return;
		}
		shell->flow.exports_all |= strchr(option, 'a') != NULL;
		if (strchr(option, 'o') && i + 1 < call.count)
			name = call.args[++i];
		shell->flow.exports_all |= streq(name, "allexport");
		if (strchr(option, 'u') || streq(name, "nounset"))
			shell->flow.nounset = *option == '-';
	}
	if (i < call.count)
		variable_set(shell, POSITIONAL, UNKNOWN_ARGS);
}

static void run_source(struct shell *shell, struct call call)
{
	source_file(shell, call.args, call.count);
}

static void run_cd(struct shell *shell, struct call call)
{
	const struct shell_client *client = shell->client;
	const size_t first = call.count && streq(call.args[0], "--");
	const char *entered = NULL;

	if (client->enter && call.count == first + 1 && !strchr("-+", call.args[first][0]))
		entered = client->enter(client->context, shell, call.args[first]);
	variable_set(shell, span_of("PWD"), entered ? entered : UNKNOWN_VALUE);
}

static void run_eval(struct shell *shell, struct call call)
{
	size_t length = 0;
	char *text, *end;

	for (size_t i = 0; i < call.count; i++)
		length += strlen(call.args[i]) + 1;
	text = end = shell_take(shell, &shell->scratch, length + 1);
	for (size_t i = 0; i < call.count; i++)
		end = stpcpy(stpcpy(end, call.args[i]), " ");
	if (!shell_eval(shell, text) || !shell_known(text) ||
	    (call.computed && shell->flow.repeats))
		shell_forget(shell);
}

static void run_trap(struct shell *shell, struct call call)
{
	size_t action = call.count && streq(call.args[0], "--");
	struct body body;

	if (action >= call.count)
		return;
	shell->has_trap = true;
	body = body_begin(shell);
	shell_eval(shell, call.args[action]);
	body_end(shell, &body);
}

static void run_alias(struct shell *shell, struct call call)
{
	struct span name, text;

	for (size_t i = 0; i < call.count; i++)
		if (span_split(span_of(call.args[i]), '=', &name, &text))
			variable_find(shell, name)->is_function = true;
}

static void leave(struct shell *shell, bool planned)
{
	if (!shell->flow.conditional && !shell->flow.skipped)
		shell->flow.over = true;
	else if (planned)
		shell->flow.may_be_over = true;
}

/* After a guard that fails the job, the rest is still what the script means to run. */
static void run_exit(struct shell *shell, struct call call)
{
	leave(shell, call.count ? streq(call.args[0], "0") || !shell_known(call.args[0])
				: !shell->flow.after_failure);
}

static void run_exec(struct shell *shell, struct call call)
{
	if (call.count)
		leave(shell, true);
}

static void run_return(struct shell *shell, struct call call)
{
	struct flow *flow = &shell->flow;

	(void)call;
	if (!flow->can_return)
		return;
	if (flow->conditional || flow->skipped)
		flow->skipped = flow->may_have_returned = true;
	else
		flow->over = flow->returned = true;
}

static void run_break(struct shell *shell, struct call call)
{
	(void)call;
	shell->flow.skipped |= in_loop(&shell->flow);
}

static void run_prefixed(struct shell *shell, struct call call)
{
	size_t skipped = 0;

	while (skipped < call.count &&
	       (streq(call.args[skipped], "command") || streq(call.args[skipped], "builtin")))
		skipped++;
	if (skipped < call.count)
		run_builtin(shell, call.args + skipped, call.count - skipped, call.computed);
}

/* Reached only when a declaration's name was quoted, computed or prefixed. */
static void run_declaration(struct shell *shell, struct call call)
{
	(void)call;
	shell_forget(shell);
}

static const struct builtin {
	const char *name;
	void (*run)(struct shell *shell, struct call call);
} builtins[] = {
	{ ".", run_source },
	{ "alias", run_alias },
	{ "break", run_break },
	{ "builtin", run_prefixed },
	{ "cd", run_cd },
	{ "command", run_prefixed },
	{ "continue", run_break },
	{ "declare", run_declaration },
	{ "eval", run_eval },
	{ "exec", run_exec },
	{ "exit", run_exit },
	{ "export", run_declaration },
	{ "getopts", run_getopts },
	{ "let", run_let },
	{ "mapfile", blur_names },
	{ "popd", run_cd },
	{ "printf", run_printf },
	{ "pushd", run_cd },
	{ "read", blur_names },
	{ "readarray", blur_names },
	{ "readonly", run_declaration },
	{ "return", run_return },
	{ "set", run_set },
	{ "shift", run_shift },
	{ "source", run_source },
	{ "trap", run_trap },
	{ "typeset", run_declaration },
	{ "unset", run_unset },
};

void run_builtin(struct shell *shell, const char *const *words, size_t count, bool computed)
{
	for (size_t i = 0; i < COUNT_OF(builtins); i++)
		if (builtins[i].name[0] == words[0][0] && streq(builtins[i].name, words[0]))
			builtins[i].run(shell, (struct call){ words + 1, count - 1, computed });
}
