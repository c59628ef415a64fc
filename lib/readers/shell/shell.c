/* SPDX-License-Identifier: Apache-2.0 */
/* The reader's entry points, and its limits. */
#include "readers/shell/state.h"

bool shell_known_span(struct span text)
{
	for (size_t i = 0; i < text.length; i++)
		if (is_mark(text.at[i]))
			return false;
	return text.at != NULL;
}

bool shell_known(const char *text)
{
	return shell_known_span(span_of(text));
}

char shell_hole_for(const struct shell *shell, struct span text)
{
	if (text.length &&
	    (memchr(text.at, HOLE_ARGS, text.length) || shell->client->matters(text)))
		return HOLE_ARGS;
	return HOLE_VALUE;
}

void shell_stop(struct shell *shell, enum shell_end end)
{
	shell->end = end;
	longjmp(*shell->escape, 1);
}

void *shell_take(struct shell *shell, struct arena *arena, size_t size)
{
	void *memory = arena_take(arena, size);

	if (!memory)
		shell_stop(shell, SHELL_NO_MEMORY);
	return memory;
}

char *shell_copy(struct shell *shell, struct span text)
{
	return memcpy(shell_take(shell, &shell->scratch, text.length + 1), text.at, text.length);
}

void shell_descend(struct shell *shell)
{
	if (++shell->depth > SHELL_DEPTH_MAX)
		shell_stop(shell, SHELL_TOO_DEEP);
}

void shell_ascend(struct shell *shell)
{
	shell->depth--;
}

void shell_charge(struct shell *shell, size_t bytes)
{
	shell->expanded += bytes;
	if (shell->expanded > SHELL_EXPANSION_MAX)
		shell_stop(shell, SHELL_TOO_MUCH_EXPANSION);
}

/* What an entry point was given, or is to return. */
struct call {
	struct span text;
	const char *const *args;
	size_t count;
	struct value value;
	const char *name;
	unsigned line;
	const struct node *list;
};

/* Runs WORK unless the reader has stopped, and catches shell_stop(). */
static void guard(struct shell *shell, void (*work)(struct shell *shell, struct call *request),
		  struct call *request)
{
	jmp_buf escape, *outer = shell->escape;
	unsigned depth = shell->depth;

	if (shell->end != SHELL_FINISHED)
		return;
	shell->escape = &escape;
	if (setjmp(escape) == 0)
		work(shell, request);
	shell->escape = outer;
	shell->depth = depth;
}

/* Like bash, parses a line and follows it before looking at the next. */
static void run_lines(struct shell *shell, struct parser *parser)
{
	struct arena mark = shell->scratch;
	bool skipped = shell->flow.skipped, failed = shell->flow.failed;
	const struct node *list;

	while (!shell->flow.over && (list = parse_line(parser))) {
		run_list(shell, list);
		if (!in_loop(&shell->flow)) {
			shell->flow.skipped = skipped || shell->flow.may_have_returned;
			shell->flow.failed = failed;
		}
		parser->pending = NULL;
		arena_release(&shell->scratch, mark);
	}
}

/* Commands in text that the script built are cited by the line that runs it. */
static void run_text(struct shell *shell, struct call *request)
{
	char *text = shell_copy(shell, request->text);
	struct parser parser = { shell, text, text + request->text.length, .line = shell->line };

	shell_descend(shell);
	shell_charge(shell, request->text.length / 8);
	resolve_soft(text, MARK_SOFT, ' ');
	run_lines(shell, &parser);
}

/* Bad syntax in such text ends that text alone. */
static bool run_inner(struct shell *shell, const char *text)
{
	guard(shell, run_text, &(struct call){ span_of(text) });
	if (shell->end != SHELL_BAD_SYNTAX)
		return true;
	shell->end = SHELL_FINISHED;
	return false;
}

bool shell_eval(struct shell *shell, const char *text)
{
	bool parsed = run_inner(shell, text);

	if (shell->end != SHELL_FINISHED)
		shell_stop(shell, shell->end);
	return parsed;
}

static void run_file(struct shell *shell, struct call *request)
{
	const struct span text = request->text;
	struct parser parser = { shell, text.at, text.at + text.length, text.at, request->line };

	shell_descend(shell);
	run_lines(shell, &parser);
}

/* Bad syntax ends that file alone. */
static bool run_inner_file(struct shell *shell, const struct shell_file *file)
{
	const struct shell_client *client = shell->client;

	guard(shell, run_file, &(struct call){ file->text, .line = file->first_line });
	if (shell->end != SHELL_BAD_SYNTAX)
		return true;
	shell->end = SHELL_FINISHED;
	if (client->rejects && file->name && shell_is_certain(shell))
		client->rejects(client->context, shell->line);
	return false;
}

void shell_include(struct shell *shell, const struct shell_file *file)
{
	const struct flow outer = shell->flow;
	const unsigned line = shell->line;
	struct flow *flow = &shell->flow;

	flow->can_return = true;
	flow->may_have_returned = false;
	if (!run_inner_file(shell, file))
		shell_forget(shell);
	if (shell->end != SHELL_FINISHED)
		shell_stop(shell, shell->end);
	flow->over &= !flow->returned;
	flow->returned = false;
	flow->can_return = outer.can_return;
	flow->may_have_returned = outer.may_have_returned;
	flow->skipped = outer.skipped || flow->failed || (in_loop(flow) && flow->skipped);
	shell->line = line;
}

static void parse_text(struct shell *shell, struct call *request)
{
	const struct span text = request->text;
	struct parser parser = { shell, text.at, text.at + text.length, .line = shell->line };
	const struct node *list = parse_list(&parser);

	request->list = parser.at == parser.end ? list : NULL;
}

const struct node *shell_parse(struct shell *shell, struct span text)
{
	struct call request = { text };

	guard(shell, parse_text, &request);
	if (shell->end == SHELL_BAD_SYNTAX)
		shell->end = SHELL_FINISHED;
	if (shell->end != SHELL_FINISHED)
		shell_stop(shell, shell->end);
	return request.list;
}

static void set_arguments(struct shell *shell, struct call *request)
{
	struct fields args = { 0 };

	for (size_t i = 0; i < request->count; i++)
		fields_add(shell, &args,
			   strchr(request->args[i], MARK_END) ? UNKNOWN_ARGS : request->args[i]);
	variable_set_array(shell, POSITIONAL, args.items, args.count, false);
	variable_set(shell, span_of("0"), request->name ? request->name : UNKNOWN_VALUE);
	variable_set(shell, span_of("BASH_SOURCE"), request->name ? request->name : UNKNOWN_VALUE);
}

void shell_read_child_file(struct shell *shell, const struct shell_file *file,
			   const char *const *args, size_t count)
{
	const struct scope scope = scope_begin(shell);
	const struct flow flow = shell->flow;
	const unsigned line = shell->line;

	shell->variables.level++;
	shell->flow.conditional = shell->flow.after_failure = shell->flow.exports_all = false;
	shell->flow.can_return = shell->flow.nounset = false;
	shell->flow.is_apart = true;
	shell->flow.frame = NULL;
	guard(shell, set_arguments,
	      &(struct call){ .args = args, .count = count, .name = file->name });
	if (file->first_line)
		run_inner_file(shell, file);
	else
		run_inner(shell, file->text.at);
	shell->variables.level--;
	shell->flow = flow;
	if (shell->end == SHELL_FINISHED)
		shell->line = line;
	scope_end(shell, scope);
}

void shell_read_child(struct shell *shell, const char *script, const char *const *args,
		      size_t count)
{
	shell_read_child_file(shell, &(struct shell_file){ NULL, span_of(script) }, args, count);
}

bool shell_has_forgotten(const struct shell *shell)
{
	return shell->variables.epoch != 0;
}

unsigned shell_line(const struct shell *shell)
{
	return shell->line;
}

bool shell_is_certain(const struct shell *shell)
{
	return !shell->flow.uncertain && !shell->flow.skipped && !shell->flow.may_be_over;
}

bool shell_has_fallback(const struct shell *shell)
{
	return shell->flow.has_fallback;
}

bool shell_rejects_unset(const struct shell *shell)
{
	return shell->flow.nounset;
}

static void get_exported(struct shell *shell, struct call *request)
{
	const struct variable *variable = variable_find(shell, request->text);
	const struct shell_client *client = shell->client;

	if (!variable->value.assigned && !variable->unstable &&
	    !client->inherited(client->context, variable->name).value) {
		request->value.text = span_of(NULL);
		return;
	}
	shell->variables.level++;
	request->value = variable_get(shell, request->text);
	shell->variables.level--;
}

struct span shell_getenv(struct shell *shell, const char *name)
{
	struct call request = { span_of(name), .value.text = span_of(UNKNOWN_ARGS) };

	guard(shell, get_exported, &request);
	return request.value.text;
}

static void get_line(struct shell *shell, struct call *request)
{
	const struct variable *variable = variable_find(shell, request->text);

	request->value.line = variable->unstable ? shell->line : variable->value.line;
}

unsigned shell_assigned_at(struct shell *shell, const char *name)
{
	struct call request = { span_of(name) };

	guard(shell, get_line, &request);
	return request.value.line;
}

static void set_exported(struct shell *shell, struct call *request)
{
	struct span name = { request->text.at, name_length(request->text) };

	if (name.length && name.at[name.length] == '=') {
		variable_set(shell, name, name.at + name.length + 1);
		variable_export(shell, name, EXPORT_YES);
	}
}

void shell_putenv(struct shell *shell, const char *assignment)
{
	guard(shell, set_exported, &(struct call){ span_of(assignment) });
}

static void run_script(struct shell *shell, struct call *request)
{
	struct span text = request->text;
	struct parser parser = { shell, text.at, text.at + text.length, text.at, 1 };

	if (text.length > SHELL_SCRIPT_MAX)
		shell_stop(shell, SHELL_TOO_LONG);
	set_arguments(shell, request);
	run_lines(shell, &parser);
}

enum shell_end shell_read(const struct shell_client *client, struct span script,
			  const char *const *args, unsigned *line)
{
	struct shell shell = { client, .line = 1 };
	struct call request = { script, args, .name = client->name };

	while (args && args[request.count])
		request.count++;
	guard(&shell, run_script, &request);
	variables_free(&shell.variables);
	arena_release(&shell.scratch, (struct arena){ 0 });
	text_free(&shell.buffer);
	text_free(&shell.printed);
	*line = shell.line;
	return shell.end;
}
