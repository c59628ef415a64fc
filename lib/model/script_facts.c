/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A command or a config is one record, followed by a record for each struct inside it and for each
 * value that it states.
 */
#include "model/script_facts.h"

#include "base/record.h"

/* clang-format off */
#define NUMBER(type, member) { FIELD(struct type, member, NUMBER) }
#define UP_TO(type, member, most) { FIELD(struct type, member, NUMBER), .max = (most) }
#define FLAG(type, member) { FIELD(struct type, member, FLAG) }
#define STRING(type, member) { FIELD(struct type, member, STRING) }
#define PART(type, member, fields) { #member, MEMBER(struct type, member), fields }
#define RUN_PARTS(kind) PART(command, runs[kind], run_fields), \
	PART(command, runs[kind].figures, value_fields), PART(command, runs[kind].chunk, value_fields)

static const struct field command_fields[] = {
	STRING(command, place.file), NUMBER(command, place.line), FLAG(command, has_background_steps),
	FLAG(command, picks_gpus), FLAG(command, hides_gpus), FLAG(command, is_guess),
	FLAG(command, varies), FLAG(command, is_alone), FLAG(command, joins_other_jobs),
	FLAG(command, has_unknown_option), FLAG(command, is_wrapped), NUMBER(command, gpu_features),
	{ 0 },
};
static const struct field pytorch_fields[] = {
	STRING(pytorch, prefix), STRING(pytorch, name), NUMBER(pytorch, version),
	NUMBER(pytorch, cuda), FLAG(pytorch, cpu_only), STRING(pytorch, alloc), { 0 },
};
static const struct field step_fields[] = {
	UP_TO(step, kind, STEP_UNKNOWN), NUMBER(step, nodes), NUMBER(step, tasks),
	NUMBER(step, tasks_per_node), NUMBER(step, gpus_per_node), NUMBER(step, job_gpus),
	NUMBER(step, gpus_per_task), FLAG(step, tasks_asked), FLAG(step, total_asked),
	FLAG(step, own_gpus), FLAG(step, whole_nodes), { 0 },
};
static const struct field launch_fields[] = {
	STRING(launch, launcher), NUMBER(launch, traits), FLAG(launch, has_unseen_options),
	FLAG(launch, every_gpu), FLAG(launch, needs_tasks), NUMBER(launch, min_nodes),
	NUMBER(launch, nodes), NUMBER(launch, per_node), NUMBER(launch, world), { 0 },
};
static const struct field run_fields[] = {
	STRING(run, trainer), UP_TO(run, rules, FRAMEWORK_COUNT - 1), STRING(run, file),
	FLAG(run, configured), NUMBER(run, extra_layers), STRING(run, obstacle), { 0 },
};
static const struct field value_fields[] = {
	UP_TO(value, origin.kind, ORIGIN_ASSUMED), NUMBER(value, number), STRING(value, text),
	STRING(value, origin.key), FLAG(value, origin.joined), STRING(value, origin.place.file),
	NUMBER(value, origin.place.line), FLAG(value, derived), { 0 },
};
static const struct field issue_fields[] = {
	UP_TO(script_issue, kind, ISSUE_KIND_COUNT - 1), STRING(script_issue, place.file),
	NUMBER(script_issue, place.line), STRING(script_issue, name), STRING(script_issue, text), { 0 },
};
static const struct field config_fields[] = {
	STRING(config, path), FLAG(config, own_sizes), { 0 },
};
/* clang-format on */

/* A struct inside another, or an array of values. Its records' kind is NAME, a blank and an index.
 */
struct part {
	const char *name;
	size_t offset, size;
	const struct field *fields;
};

static const struct part command_parts[] = {
	PART(command, job, step_fields),
	PART(command, step, step_fields),
	PART(command, launch, launch_fields),
	PART(command, launch.given, value_fields),
	PART(command, settings, value_fields),
	PART(command, pytorch, pytorch_fields),
	RUN_PARTS(RUN_TRAINER),
	RUN_PARTS(RUN_BATCH_FILE),
	RUN_PARTS(RUN_LAUNCHER),
	{ 0 },
};

static const struct part config_parts[] = { PART(config, figures, value_fields), { 0 } };

static size_t part_count(const struct part *part)
{
	return part->fields == value_fields ? part->size / sizeof(struct value) : 1;
}

static void *part_at(const struct part *part, const void *object, size_t index)
{
	return (char *)object + part->offset + index * sizeof(struct value);
}

static void write_parts(const struct part *part, const void *object, struct text *out)
{
	for (; part->name; part++) {
		for (size_t i = 0; i < part_count(part); i++) {
			if (part->fields == value_fields &&
			    !value_is_stated(part_at(part, object, i)))
				continue;
			text_printf(out, "%s %zu", part->name, i);
			record_write("", part->fields, part_at(part, object, i), out);
		}
	}
}

static void read_part(const struct part *part, struct span kind, struct span body, void *object,
		      struct arena *arena)
{
	struct span name, number;
	uint64_t index;

	span_split(kind, ' ', &name, &number);
	while (part->name && !span_is(name, part->name))
		part++;
	if (object && part->name &&
	    parse_number(number, 0, part_count(part) - 1, &index, NULL) == 0)
		record_read(body, part->fields, part_at(part, object, index), arena);
}

#define APPEND(reading, first, last, item)                                                         \
	do {                                                                                       \
		__typeof__((reading)->first) copy = arena_take(&(reading)->arena, sizeof(*copy));  \
		if (copy) {                                                                        \
			*copy = *(item);                                                           \
			copy->next = NULL;                                                         \
			*((reading)->last ? &(reading)->last->next : &(reading)->first) = copy;    \
			(reading)->last = copy;                                                    \
		}                                                                                  \
	} while (0)

void script_facts_add_command(struct script_facts *reading, const struct command *command)
{
	APPEND(reading, commands, last_command, command);
}

void script_facts_add_issue(struct script_facts *reading, const struct script_issue *issue)
{
	APPEND(reading, issues, last_issue, issue);
}

void script_facts_add_config(struct script_facts *reading, const struct config *config)
{
	APPEND(reading, configs, last_config, config);
}

void script_facts_write(const struct script_facts *reading, struct text *out)
{
	for (const struct config *config = reading->configs; config; config = config->next) {
		record_write("config", config_fields, config, out);
		write_parts(config_parts, config, out);
	}
	for (const struct command *command = reading->commands; command; command = command->next) {
		record_write("command", command_fields, command, out);
		write_parts(command_parts, command, out);
	}
	for (const struct script_issue *seen = reading->issues; seen; seen = seen->next)
		record_write("issue", issue_fields, seen, out);
}

void script_facts_parse(struct span text, struct script_facts *reading)
{
	struct arena *arena = &reading->arena;
	struct span kind, body;

	while (record_next(&text, &kind, &body)) {
		if (span_is(kind, "command")) {
			struct command command = { 0 };

			record_read(body, command_fields, &command, arena);
			script_facts_add_command(reading, &command);
		} else if (span_is(kind, "config")) {
			struct config config = { 0 };

			record_read(body, config_fields, &config, arena);
			script_facts_add_config(reading, &config);
		} else if (span_is(kind, "issue")) {
			struct script_issue issue = { 0 };

			if (record_read(body, issue_fields, &issue, arena) == 0 && issue.text)
				script_facts_add_issue(reading, &issue);
		} else {
			read_part(command_parts, kind, body, reading->last_command, arena);
			read_part(config_parts, kind, body, reading->last_config, arena);
		}
	}
}

void script_facts_free(struct script_facts *reading)
{
	arena_release(&reading->arena, (struct arena){ 0 });
	*reading = (struct script_facts){ 0 };
}
