/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/shell/state.h"

struct change {
	struct variable *variable;
	struct value value;
	unsigned arms;
	struct change *next;
};

/* bash changes these itself, whatever the script assigns. */
static const char *const dynamic_names[] = {
	"_",	    "BASHPID",	"BASH_REMATCH", "BASH_VERSION", "EPOCHREALTIME", "EUID",
	"FUNCNAME", "HOSTNAME", "EPOCHSECONDS", "LINENO",	"MAPFILE",	 "OLDPWD",
	"OPTARG",   "OPTIND",	"PIPESTATUS",	"PPID",		"RANDOM",	 "REPLY",
	"SECONDS",  "SHLVL",	"SRANDOM",	"UID",
};

static size_t hash(struct span name)
{
	uint64_t sum = hash_bytes(name.at, name.length);

	return (size_t)(sum ^ sum >> 32);
}

static void link_variable(struct variables *table, struct variable *variable)
{
	struct variable **bucket =
		&table->buckets[hash(span_of(variable->name)) & (table->bucket_count - 1)];

	variable->next = *bucket;
	*bucket = variable;
}

static void grow(struct shell *shell)
{
	struct variables *table = &shell->variables;
	struct variable **old = table->buckets;
	size_t old_count = table->bucket_count, count = old_count ? old_count * 2 : 128;

	table->buckets = shell_take(shell, &table->arena, count * sizeof(void *));
	table->bucket_count = count;
	for (size_t i = 0; i < old_count; i++)
		for (struct variable *variable = old[i], *next; variable; variable = next) {
			next = variable->next;
			link_variable(table, variable);
		}
}

struct variable *variable_find(struct shell *shell, struct span name)
{
	struct variables *table = &shell->variables;
	struct variable *variable;

	if (table->count >= table->bucket_count)
		grow(shell);
	variable = table->buckets[hash(name) & (table->bucket_count - 1)];
	for (; variable; variable = variable->next)
		if (span_is(name, variable->name))
			return variable;
	variable = shell_take(shell, &table->arena, sizeof(*variable) + name.length + 1);
	memcpy(variable->name, name.at, name.length);
	for (size_t i = 0; i < COUNT_OF(dynamic_names) && !variable->unstable; i++)
		variable->unstable = dynamic_names[i][0] == variable->name[0] &&
				     streq(dynamic_names[i], variable->name);
	link_variable(table, variable);
	table->count++;
	return variable;
}

static struct span keep(struct shell *shell, struct span text)
{
	char *copy = shell_take(shell, &shell->variables.arena, text.length + 1);

	return (struct span){ memcpy(copy, text.at, text.length), text.length };
}

static struct value blurred(struct value value)
{
	value.text = span_of(UNKNOWN_ARGS);
	value.is_array = value.presumed = false;
	return value;
}

static struct value inherited(struct shell *shell, const struct variable *variable)
{
	static const char marks[] = { MARK_END, MARK_SOFT, MARK_SOFT_SPLIT, MARK_QUOTED, 0 };
	const struct shell_client *client = shell->client;
	struct shell_inherited given = client->inherited(client->context, variable->name);
	struct value value = { .presumed = !given.value,
			       .export = EXPORT_YES,
			       .lasting = streq(variable->name, "PWD") };

	/* bash takes no IFS from its environment, and a sourced file rarely leaves it changed. */
	if (streq(variable->name, "IFS"))
		return (struct value){ span_of(" \t\n") };
	if (shell->variables.epoch && !given.fixed) {
		value.export = EXPORT_MAYBE;
		return blurred(value);
	}
	if (!given.value) {
		value.export = EXPORT_NO;
		return value;
	}
	value.text = span_of(given.value);
	if (strpbrk(given.value, marks))
		value.text = span_of(UNKNOWN_ARGS);
	shell_charge(shell, value.text.length);
	value.text = keep(shell, value.text);
	return value;
}

static struct value current(struct shell *shell, const struct variable *variable)
{
	const struct variables *table = &shell->variables;
	struct value value = variable->value;

	if (variable->unstable || table->aliased)
		return blurred(value);
	if (!value.assigned)
		return inherited(shell, variable);
	if (value.epoch != table->epoch && !value.lasting && !streq(variable->name, "IFS"))
		return blurred(value);
	if (value.level == table->level)
		return value;
	if (streq(variable->name, "IFS"))
		return inherited(shell, variable);
	value.local = value.read_only = false;
	if (value.export == EXPORT_NO || value.is_array)
		return (struct value){ .presumed = true };
	return value.export == EXPORT_YES ? value : blurred(value);
}

struct value variable_get(struct shell *shell, struct span name)
{
	return current(shell, variable_find(shell, name));
}

static struct change *new_change(struct shell *shell, struct change **list,
				 struct variable *variable, struct value value)
{
	struct variables *table = &shell->variables;
	struct change *change = table->spare;

	if (change)
		table->spare = change->next;
	else
		change = shell_take(shell, &table->arena, sizeof(*change));
	*change = (struct change){ variable, value, 1, *list };
	return *list = change;
}

static void recycle(struct variables *table, struct change *change)
{
	change->next = table->spare;
	table->spare = change;
}

static void store(struct shell *shell, struct variable *variable, struct value value)
{
	struct variables *table = &shell->variables;

	if (table->open_scopes)
		new_change(shell, &table->trail, variable, variable->value);
	value.assigned = true;
	value.epoch = table->epoch;
	value.level = table->level;
	variable->value = value;
}

void variable_store(struct shell *shell, struct span name, struct value value)
{
	store(shell, variable_find(shell, name), value);
}

static void assign(struct shell *shell, struct variable *variable, struct span text, bool is_array)
{
	struct value value = current(shell, variable);

	if (shell->flow.in_function && !value.local)
		variable->unstable = true;
	/* bash gives up the rest of the line. */
	if (value.read_only)
		shell->flow.skipped = shell->flow.failed = true;
	value.text = text;
	value.is_array = is_array;
	value.presumed = false;
	value.line = shell->line;
	if (!text.at)
		value.export = EXPORT_NO;
	else if (shell->flow.exports_all && value.export == EXPORT_NO)
		value.export = EXPORT_MAYBE;
	store(shell, variable, shell->flow.skipped ? blurred(value) : value);
}

/* OLD followed by MORE. A list that grows line by line takes linear time and memory. */
static struct span extend(struct shell *shell, struct variable *variable, struct span old,
			  struct span more)
{
	size_t length = old.length + more.length;

	if (!old.at || !old.length)
		return keep(shell, more);
	if (!variable->free_at || old.at + old.length != variable->free_at ||
	    more.length > (size_t)(variable->free_end - variable->free_at)) {
		char *copy;

		shell_charge(shell, old.length);
		copy = shell_take(shell, &shell->variables.arena, 2 * length);
		old.at = memcpy(copy, old.at, old.length);
		variable->free_at = copy + old.length;
		variable->free_end = copy + 2 * length;
	}
	memcpy(variable->free_at, more.at, more.length);
	variable->free_at += more.length;
	return (struct span){ old.at, length };
}

void variable_set(struct shell *shell, struct span name, const char *text)
{
	struct variable *variable = variable_find(shell, name);

	/* That would replace the first element alone. */
	if (text && variable->was_array)
		text = UNKNOWN_ARGS;
	assign(shell, variable, text ? keep(shell, span_of(text)) : span_of(NULL), false);
}

bool variable_set_first(struct shell *shell, struct span name, const char *text)
{
	struct variable *variable = variable_find(shell, name);
	const struct value old =
		variable->was_array ? current(shell, variable) : (struct value){ 0 };
	const char *end = old.is_array ? memchr(old.text.at, MARK_END, old.text.length) : NULL;
	const size_t first = end ? (size_t)(end - old.text.at) : 0;

	if (!end || !shell_known_span((struct span){ old.text.at, first }) || !shell_known(text))
		return false;
	assign(shell, variable,
	       extend(shell, variable, keep(shell, span_of(text)),
		      (struct span){ end, old.text.length - first }),
	       true);
	return true;
}

void variable_append(struct shell *shell, struct span name, const char *text)
{
	struct variable *variable = variable_find(shell, name);
	struct value old = current(shell, variable);

	if (variable->was_array)
		old = blurred(old);
	assign(shell, variable, extend(shell, variable, old.text, span_of(text)), false);
}

void variable_set_array(struct shell *shell, struct span name, const char *const *items,
			size_t count, bool append)
{
	static const char end[] = { MARK_END, '\0' };
	struct variable *variable = variable_find(shell, name);
	struct value old = append ? current(shell, variable) : (struct value){ 0 };
	struct span text = old.text.at ? old.text : span_of("");

	variable->was_array = true;
	if (old.text.at && !old.is_array)
		text = extend(shell, variable, text, span_of(end));
	for (size_t i = 0; i < count; i++) {
		text = extend(shell, variable, text, span_of(items[i]));
		text = extend(shell, variable, text, span_of(end));
	}
	assign(shell, variable, text, true);
}

void variable_export(struct shell *shell, struct span name, enum export export)
{
	struct variable *variable = variable_find(shell, name);
	struct value value = current(shell, variable);

	if (shell->flow.in_function && !value.local)
		variable->unstable = true;
	value.export = shell->flow.skipped ? EXPORT_MAYBE : export;
	store(shell, variable, value);
}

void shell_forget(struct shell *shell)
{
	shell->variables.epoch = ++shell->variables.last_epoch;
}

struct scope scope_begin(struct shell *shell)
{
	struct variables *table = &shell->variables;

	return (struct scope){ table->trail, table->epoch, table->open_scopes++ };
}

void scope_end(struct shell *shell, struct scope scope)
{
	struct variables *table = &shell->variables;

	while (table->trail != scope.trail) {
		struct change *change = table->trail;

		change->variable->value = change->value;
		table->trail = change->next;
		recycle(table, change);
	}
	table->epoch = scope.epoch;
	table->open_scopes = scope.open_scopes;
}

void branch_add_stage(struct shell *shell, struct branch *branch, struct scope scope,
		      const struct change *stage)
{
	struct variables *table = &shell->variables;
	uint64_t visit = ++table->visits;

	branch->arms++;
	branch->forgot |= table->epoch != scope.epoch;
	for (const struct change *change = table->trail; change != stage; change = change->next) {
		struct variable *variable = change->variable;

		if (variable->visit != visit)
			new_change(shell, &branch->outcomes, variable, current(shell, variable));
		variable->visit = visit;
	}
}

void branch_add_arm(struct shell *shell, struct branch *branch, struct scope scope)
{
	branch_add_stage(shell, branch, scope, scope.trail);
	scope_end(shell, scope);
}

static bool ends_item(const struct value *value, size_t at)
{
	if (value->is_array)
		return value->text.at[at] == MARK_END;
	return is_blank(value->text.at[at]);
}

/* How much of A and B is the same, in whole words. SOFT is set if one just ends there. */
static size_t shared_words(const struct value *a, const struct value *b, bool *soft)
{
	const struct value *longer = a->text.length > b->text.length ? a : b;
	size_t limit = (longer == a ? b : a)->text.length, same = 0;

	if (a->is_array != b->is_array || !a->text.at || !b->text.at)
		return 0;
	if (a->text.at == b->text.at)
		same = limit;
	while (same < limit && a->text.at[same] == b->text.at[same])
		same++;
	*soft = same && same == limit && !a->is_array && same < longer->text.length &&
		(ends_item(longer, same) || longer->text.at[same] == MARK_SOFT);
	while (!*soft && same && !ends_item(a, same - 1))
		same--;
	return same;
}

static char hole_after(const struct shell *shell, const struct value *value, size_t shared)
{
	if (value->text.length == shared)
		return HOLE_VALUE;
	return shell_hole_for(
		shell, (struct span){ value->text.at + shared, value->text.length - shared });
}

/* A value that covers both A and B. Options added in a branch leave the earlier ones known. */
static struct value merge(struct shell *shell, struct variable *variable, struct value a,
			  struct value b)
{
	char tail[3];
	bool soft = false, wild;
	size_t shared, length = 0;

	shell_charge(shell, (a.text.length + b.text.length) / COMPARISON_DISCOUNT);
	if (a.export != b.export)
		a.export = EXPORT_MAYBE;
	if (b.line > a.line)
		a.line = b.line;
	a.local &= b.local;
	a.read_only |= b.read_only;
	a.presumed |= b.presumed;
	if (a.is_array == b.is_array && a.text.length == b.text.length &&
	    !a.text.at == !b.text.at &&
	    (a.text.at == b.text.at || memcmp(a.text.at, b.text.at, a.text.length) == 0))
		return a;
	shared = shared_words(&a, &b, &soft);
	/* What a loop's first round assigns says nothing of the later ones. */
	wild = hole_after(shell, &a, shared) == HOLE_ARGS ||
	       hole_after(shell, &b, shared) == HOLE_ARGS || shell->flow.repeats;
	if (shell->flow.repeats)
		shared = 0;
	if (soft && shared)
		tail[length++] = MARK_SOFT;
	tail[length++] = wild ? HOLE_ARGS : HOLE_VALUE;
	a.is_array &= b.is_array;
	if (a.is_array)
		tail[length++] = MARK_END;
	a.presumed = false;
	a.text.length = shared;
	a.text = extend(shell, variable, a.text, (struct span){ tail, length });
	return a;
}

void branch_end(struct shell *shell, const struct branch *branch, bool exhaustive)
{
	struct variables *table = &shell->variables;
	uint64_t visit = ++table->visits;

	if (branch->forgot)
		shell_forget(shell);
	for (struct change *change = branch->outcomes; change; change = change->next) {
		struct variable *variable = change->variable;

		if (variable->visit == visit) {
			variable->outcome->value =
				merge(shell, variable, variable->outcome->value, change->value);
			variable->outcome->arms++;
		} else {
			variable->visit = visit;
			variable->outcome = change;
		}
	}
	for (struct change *change = branch->outcomes, *next; change; change = next) {
		struct variable *variable = change->variable;
		struct value value = change->value;

		next = change->next;
		if (variable->outcome == change) {
			if (!exhaustive || change->arms < branch->arms)
				value = merge(shell, variable, value, current(shell, variable));
			store(shell, variable, value);
		}
		recycle(table, change);
	}
}

void variables_free(struct variables *variables)
{
	arena_release(&variables->arena, (struct arena){ 0 });
}
