/* SPDX-License-Identifier: Apache-2.0 */
#include "submit/rehearse.h"

#include <stdio.h>
#include <unistd.h>

#include "base/child.h"
#include "base/keyval.h"
#include "base/record.h"
#include "subjects/gpu/gpu.h"
#include "subjects/rehearse/rehearse.h"
#include "subjects/rendezvous/rendezvous.h"

/* The sandbox keeps its own time. This is for when a file system hangs it, or sinfo is slow. */
#define GRACE_MS 5000
#define ANSWER_MAX ((size_t)64 << 20)
#define PROGRESS_EVERY_US 250000
#define PROGRESS_COMMAND_MAX 50
#define LAUNCHES_MAX 8
#define CLEAR_LINE "\r\033[K"

struct listener {
	struct child child;
	struct rehearsal *rehearsal;
	size_t read; /* bytes of the child's output */
	bool shows_progress, has_ended;
	int64_t start_us, shown_us;
};

static void show_progress(struct listener *listener)
{
	const int64_t now = monotonic_us();
	struct text command = { 0 };

	if (!listener->shows_progress || now - listener->shown_us < PROGRESS_EVERY_US)
		return;
	listener->shown_us = now;
	if (listener->rehearsal->command)
		text_add_printable(&command, listener->rehearsal->command);
	fprintf(stderr, CLEAR_LINE "rehearsing, %d s, line %u: %.*s",
		(int)((now - listener->start_us) / 1000000), listener->rehearsal->script_line,
		PROGRESS_COMMAND_MAX, text_string(&command));
	text_free(&command);
}

/* Takes in the events so far. It never asks to give up. */
static bool listen_to(void *context)
{
	struct listener *listener = context;
	const struct text *output = &listener->child.output;
	struct rehearsal *rehearsal = listener->rehearsal;
	struct span rest = { text_string(output) + listener->read,
			     output->length - listener->read };
	struct event event;

	while (!listener->has_ended && event_next(&rest, &event, &rehearsal->arena)) {
		if (event.kind == EVENT_AT) {
			rehearsal->script_line = event.script_line;
			rehearsal->command = event.text;
		} else if (event.kind == EVENT_OUTPUT) {
			fputs(event.text, stderr);
		} else {
			rehearsal_add(rehearsal, &event);
		}
		listener->has_ended = event.kind >= EVENT_REACHED;
	}
	listener->read = output->length - rest.length;
	show_progress(listener);
	return false;
}

static void add_ending(struct rehearsal *rehearsal, enum event_kind kind, const char *text)
{
	rehearsal_add(rehearsal, &(struct event){ kind, text });
}

/* ARGV has room for the program and its fields at its start. */
static void run_sandbox(const struct sandbox_call *call, const char **argv, char *const *env,
			bool shows_progress, struct rehearsal *rehearsal)
{
	struct listener listener = { .rehearsal = rehearsal };
	struct text fields = { 0 };

	if (access(SANDBOX_PROGRAM, F_OK) < 0) {
		add_ending(rehearsal, EVENT_TROUBLE,
			   "trainrig was built without libfuse 3 and libseccomp");
		return;
	}
	keyval_format(sandbox_call_fields, call, ',', &fields);
	argv[0] = SANDBOX_PROGRAM;
	argv[1] = text_string(&fields);
	listener.child = (struct child){ argv,
					 (const char *const *)env,
					 call->timeout_ms + GRACE_MS,
					 .output_max = ANSWER_MAX,
					 .give_up = listen_to,
					 .context = &listener };
	listener.shows_progress = shows_progress;
	listener.start_us = listener.shown_us = monotonic_us();
	child_run(&listener.child, 1);
	listen_to(&listener);
	if (shows_progress)
		fputs(CLEAR_LINE, stderr);
	rehearsal->elapsed_ms = (uint64_t)(monotonic_us() - listener.start_us) / 1000;
	if (!listener.has_ended)
		add_ending(rehearsal,
			   listener.child.end == CHILD_TIMED_OUT ? EVENT_STOPPED : EVENT_TROUBLE,
			   arena_printf(&rehearsal->arena, "the sandbox %s",
					child_describe(&listener.child).text));
	text_free(&listener.child.output);
	text_free(&fields);
}

/* Adds the commands in FROM to TO, with SCRIPT in place of --wrap in all their places. */
static void move_commands(struct script_facts *from, const char *script, struct script_facts *to)
{
	static const struct field name_field[] = { { "", FIELD_STRING, 0, sizeof(char *) }, { 0 } };
	static const char wrap[] = "\t\"--wrap\"";
	struct text records = { 0 }, name = { 0 }, renamed = { 0 };
	const char *rest, *at;

	from->issues = NULL;
	script_facts_write(from, &records);
	record_write("", name_field, &script, &name);
	for (rest = text_string(&records); name.length && (at = strstr(rest, wrap));
	     rest = at + strlen(wrap)) {
		text_append(&renamed, rest, (size_t)(at - rest));
		text_append(&renamed, name.data, name.length - 1);
	}
	text_add(&renamed, rest);
	script_facts_parse(span_of(text_string(&renamed)), to);
	text_free(&records);
	text_free(&name);
	text_free(&renamed);
}

/* The reader gets the launch as a script of its own, on the line that the job has it on. */
static void read_launch(const char *helper, const struct policy *policy, const struct event *launch,
			struct facts *facts)
{
	static const char *const no_words[] = { NULL };
	struct request request;
	struct facts alone = *facts;
	struct text script = { 0 };

	for (unsigned line = 1; line < launch->script_line && line < COUNT_MAX >> 16; line++)
		text_add(&script, "\n");
	text_add(&script, launch->text);
	request_copy(&request, &facts->request);
	request_set(&request, RESOURCE_WRAP, text_string(&script), NULL);
	alone.script = (struct script_facts){ 0 };
	gather_script(helper, policy, &(struct script_source){ &request, no_words, false, true },
		      &alone);
	/* Only the first task's command was seen, and nothing of what runs beside it. */
	for (struct command *command = alone.script.commands; command; command = command->next) {
		command->varies = command->has_background_steps = command->picks_gpus = true;
		command->is_alone = false;
		command->pytorch = (struct pytorch){ 0 };
	}
	move_commands(&alone.script, facts->rehearsal.script, &facts->script);
	script_facts_free(&alone.script);
	request_free(&request);
	text_free(&script);
}

static void add_cpu_pytorch(const struct event *event, struct facts *facts)
{
	struct arena *arena = &facts->script.arena;

	for (const struct command *each = facts->script.commands; each; each = each->next)
		if (each->pytorch.cpu_only)
			return;
	script_facts_add_command(
		&facts->script,
		&(struct command){ { facts->rehearsal.script, event->script_line },
				   .pytorch = { arena_copy(arena, span_of(event->path)),
						arena_copy(arena, span_of(event->text)),
						.cpu_only = true } });
}

static void add_launches(const char *helper, const struct policy *policy, struct facts *facts)
{
	const struct event *pytorch = rehearsal_find(&facts->rehearsal, EVENT_PYTORCH);
	unsigned launches = 0;

	for (const struct event *event = facts->rehearsal.events; event; event = event->next)
		if (event->kind == EVENT_LAUNCH && launches++ < LAUNCHES_MAX)
			read_launch(helper, policy, event, facts);
	if (pytorch)
		add_cpu_pytorch(pytorch, facts);
}

static const char *obstacle(const struct facts *facts, const struct rehearsal_wish *wish)
{
	if (facts->request.heterogeneous)
		return "a heterogeneous job can't be rehearsed";
	if (facts->request.unknown)
		return "the job's request could not be read, so it can't be rehearsed";
	if (facts->request.value[RESOURCE_CONTAINER])
		return "only a node can start the job's container";
	if (!wish->words[0] && !facts->request.value[RESOURCE_WRAP])
		return "a script that comes on stdin can't be rehearsed";
	return NULL;
}

void gather_rehearsal(const char *helper, const struct policy *policy,
		      const struct rehearsal_wish *wish, struct facts *facts)
{
	struct rehearsal *rehearsal = &facts->rehearsal;
	struct rehearse_settings limits;
	struct sandbox_call call;
	struct settings settings;
	struct verdict so_far;
	const char **argv;

	evaluate_context(facts, policy, &settings);
	limits = rehearse_settings_of(&settings);
	rehearsal->script =
		wish->words[0] ? arena_copy(&rehearsal->arena, span_of(wish->words[0])) : "--wrap";
	if (limits.is_denied) {
		add_ending(rehearsal, EVENT_TROUBLE, "the site's policy has rehearse = deny");
		return;
	}
	if (obstacle(facts, wish)) {
		add_ending(rehearsal, EVENT_STOPPED, obstacle(facts, wish));
		return;
	}
	evaluate(facts, policy, &so_far);
	call = (struct sandbox_call){
		.timeout_ms = wish->timeout_ms ? wish->timeout_ms : limits.timeout_ms,
		.memory = limits.memory,
		.site_per_node = settings.gpus_per_node,
		.cc = gpu_settings_of(&settings).cc,
		.world = so_far.world,
		.asks_slurm = wish->asks_slurm,
		.has_rendezvous = options_get(&facts->options, OPTION_RENDEZVOUS),
		.is_verbose = wish->is_verbose,
	};
	argv = gather_write_call(2, &facts->request, &so_far.env, "", wish->words,
				 &rehearsal->arena);
	verdict_free(&so_far);
	if (argv)
		run_sandbox(&call, argv, facts->env, !wish->is_verbose && isatty(STDERR_FILENO),
			    rehearsal);
	add_launches(helper, policy, facts);
}

int rehearsal_probe(struct error *error)
{
	const struct sandbox_call call = { GRACE_MS, (uint64_t)1 << 30 };
	const char *argv[] = { NULL, NULL, "wrap=:", "--", NULL };
	struct rehearsal rehearsal = { 0 };
	int result = 0;

	run_sandbox(&call, argv, NULL, false, &rehearsal);
	if (rehearsal.last && (rehearsal.last->kind != EVENT_END || rehearsal.last->number))
		result = error_set(error, "%s", rehearsal.last->text);
	rehearsal_free(&rehearsal);
	return result;
}
