/* SPDX-License-Identifier: Apache-2.0 */
#include "model/rehearsal.h"

#include "base/record.h"

static const char *const kind_names[] = { "at",	     "output",	"shared",  "guess", "setup",
					  "launch",  "pytorch", "world",   "death", "reached",
					  "stopped", "end",	"trouble", NULL };
static const char *const guess_names[] = { "shell", "files", "peers", "machine", NULL };
static const char *const death_names[] = { "exception", "usage", "rendezvous", "program", NULL };

static const struct field event_fields[] = {
	{ FIELD(struct event, text, STRING) },
	{ FIELD(struct event, path, STRING) },
	{ FIELD(struct event, script_line, NUMBER) },
	{ "file", FIELD_STRING, MEMBER(struct event, place.file) },
	{ "line", FIELD_NUMBER, MEMBER(struct event, place.line) },
	{ FIELD(struct event, number, NUMBER) },
	{ FIELD(struct event, guess, CHOICE), .choices = guess_names },
	{ FIELD(struct event, death, CHOICE), .choices = death_names },
	{ FIELD(struct event, types, STRING) },
	{ FIELD(struct event, causes, STRING) },
	{ FIELD(struct event, is_raised, FLAG) },
	{ FIELD(struct event, in_step, FLAG) },
	{ FIELD(struct event, in_system, FLAG) },
	{ 0 },
};

const struct field sandbox_call_fields[] = {
	{ FIELD(struct sandbox_call, timeout_ms, NUMBER) },
	{ FIELD(struct sandbox_call, memory, NUMBER) },
	{ FIELD(struct sandbox_call, site_per_node, NUMBER) },
	{ FIELD(struct sandbox_call, cc, NUMBER) },
	{ FIELD(struct sandbox_call, world, NUMBER) },
	{ FIELD(struct sandbox_call, asks_slurm, FLAG) },
	{ FIELD(struct sandbox_call, has_rendezvous, FLAG) },
	{ FIELD(struct sandbox_call, is_verbose, FLAG) },
	{ 0 },
};

void event_write(const struct event *event, struct text *out)
{
	record_write_named(kind_names[event->kind], event_fields, event, out);
}

bool event_next(struct span *rest, struct event *event, struct arena *arena)
{
	struct span name, body;

	while (record_next(rest, &name, &body)) {
		const int kind = parse_choice(name, kind_names, NULL);

		*event = (struct event){ 0 };
		if (kind < 0 || record_read_named(body, event_fields, event, arena) < 0)
			continue;
		event->kind = (enum event_kind)kind;
		event->text = event->text ? event->text : "";
		return true;
	}
	return false;
}

void rehearsal_add(struct rehearsal *rehearsal, const struct event *event)
{
	struct event *copy = arena_take(&rehearsal->arena, sizeof(*copy));

	if (!copy)
		return;
	*copy = *event;
	copy->next = NULL;
	if (!copy->script_line)
		copy->script_line = rehearsal->script_line;
	*(rehearsal->last ? &rehearsal->last->next : &rehearsal->events) = copy;
	rehearsal->last = copy;
}

const struct event *rehearsal_find(const struct rehearsal *rehearsal, enum event_kind kind)
{
	const struct event *found = NULL;

	for (const struct event *event = rehearsal->events; event; event = event->next)
		if (event->kind == kind)
			found = event;
	return found;
}

void rehearsal_free(struct rehearsal *rehearsal)
{
	arena_release(&rehearsal->arena, (struct arena){ 0 });
	*rehearsal = (struct rehearsal){ 0 };
}
