/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/formats/yaml_tree.h"

#include <errno.h>
#include <stdlib.h>
#include <yaml.h>

#include "readers/arguments.h"

struct loader {
	yaml_parser_t parser;
	yaml_event_t event;
	struct json_object *anchors, *sizes; /* by name: the value, and what it expands to */
	size_t size;
	const char *fault;
	bool too_big;
};

static bool advance(struct loader *loader)
{
	yaml_event_delete(&loader->event);
	if (!loader->fault && !yaml_parser_parse(&loader->parser, &loader->event))
		loader->fault = loader->parser.problem ? loader->parser.problem : "out of memory";
	return !loader->fault;
}

static void stop_at_limit(struct loader *loader, const char *fault)
{
	loader->fault = fault;
	loader->too_big = true;
}

/* YAML 1.1's plain scalars, as PyYAML reads them. A number with a leading zero stays text. */
static struct json_object *plain_scalar(const char *text)
{
	uint64_t number;
	bool on;

	if (!*text || streq(text, "~") || span_is_nocase(span_of(text), "null"))
		return NULL;
	if (parse_number(span_of(text), 0, INT64_MAX, &number, NULL) == 0)
		return *text == '0' && text[1] ? json_object_new_string(text)
					       : json_object_new_int64((int64_t)number);
	if (*text == '-' && parse_number(span_of(text + 1), 1, INT64_MAX, &number, NULL) == 0)
		return json_object_new_int64(-(int64_t)number);
	if (parse_bool(span_of(text), &on, NULL) == 0)
		return json_object_new_boolean(on);
	return json_object_new_string(text);
}

static struct json_object *load_scalar(struct loader *loader)
{
	const yaml_event_t *event = &loader->event;
	const char *text = (const char *)event->data.scalar.value;
	struct json_object *value = event->data.scalar.plain_implicit
					    ? plain_scalar(text)
					    : json_object_new_string(text);
	unsigned *line = value ? malloc(sizeof(*line)) : NULL;

	loader->size += event->data.scalar.length;
	if (line) {
		*line = (unsigned)event->start_mark.line + 1;
		json_object_set_userdata(value, line, json_object_free_userdata);
	}
	return value;
}

static struct json_object *load_alias(struct loader *loader)
{
	const char *name = (const char *)loader->event.data.alias.anchor;
	struct json_object *value = NULL;

	if (!json_object_object_get_ex(loader->anchors, name, &value))
		loader->fault = "an alias has no anchor";
	loader->size += (size_t)json_object_get_int64(json_object_object_get(loader->sizes, name));
	if (loader->size > YAML_EXPANSION_MAX)
		stop_at_limit(loader, "its aliases expand past 16 MiB");
	return json_object_get(value);
}

/* <<: FROM. A mapping's own keys win, and then those that were merged first. */
static void merge(struct json_object *mapping, struct json_object *from)
{
	struct json_object_iter entry;

	if (json_object_is_type(from, json_type_array))
		for (size_t i = 0; i < json_object_array_length(from); i++)
			if (json_object_is_type(json_object_array_get_idx(from, i),
						json_type_object))
				merge(mapping, json_object_array_get_idx(from, i));
	if (!json_object_is_type(from, json_type_object))
		return;
	json_object_object_foreachC(from, entry)
	{
		if (!json_object_object_get_ex(mapping, entry.key, NULL))
			json_object_object_add(mapping, entry.key, json_object_get(entry.val));
	}
}

static struct json_object *load(struct loader *loader, unsigned depth);

static struct json_object *load_mapping(struct loader *loader, unsigned depth)
{
	struct json_object *mapping = json_object_new_object();

	while (mapping && advance(loader) && loader->event.type != YAML_MAPPING_END_EVENT) {
		struct json_object *key = load(loader, depth);
		struct json_object *value = advance(loader) ? load(loader, depth) : NULL;
		const char *name = json_object_is_type(key, json_type_string)
					   ? json_object_get_string(key)
					   : NULL;

		if (streq(name, "<<"))
			merge(mapping, value);
		else if (name)
			json_object_object_add(mapping, name, json_object_get(value));
		json_object_put(key);
		json_object_put(value);
	}
	return mapping;
}

static struct json_object *load_sequence(struct loader *loader, unsigned depth)
{
	struct json_object *list = json_object_new_array();

	while (list && advance(loader) && loader->event.type != YAML_SEQUENCE_END_EVENT)
		json_object_array_add(list, load(loader, depth));
	return list;
}

/* The node that the present event starts. */
static struct json_object *load(struct loader *loader, unsigned depth)
{
	const yaml_event_type_t type = loader->event.type;
	const size_t before = loader->size++;
	struct json_object *value;
	char *anchor;

	if (depth > DOCUMENT_DEPTH_MAX)
		stop_at_limit(loader, "it nests more than 64 levels deep");
	if (type == YAML_ALIAS_EVENT)
		return load_alias(loader);
	if (loader->fault || (type != YAML_SCALAR_EVENT && type != YAML_MAPPING_START_EVENT &&
			      type != YAML_SEQUENCE_START_EVENT))
		return NULL;
	/* Each of the three kinds of event starts with its anchor. */
	anchor = (char *)loader->event.data.scalar.anchor;
	anchor = anchor ? strdup(anchor) : NULL;
	if (type == YAML_SCALAR_EVENT)
		value = load_scalar(loader);
	else
		value = (type == YAML_MAPPING_START_EVENT ? load_mapping
							  : load_sequence)(loader, depth + 1);
	if (anchor) {
		json_object_object_add(loader->anchors, anchor, json_object_get(value));
		json_object_object_add(loader->sizes, anchor,
				       json_object_new_int64((int64_t)(loader->size - before)));
	}
	free(anchor);
	return value;
}

struct json_object *yaml_tree_parse(const char *name, struct span content, struct error *error)
{
	struct loader loader = { .anchors = json_object_new_object(),
				 .sizes = json_object_new_object() };
	struct json_object *root = NULL;

	if (!yaml_parser_initialize(&loader.parser) || !loader.anchors || !loader.sizes)
		stop_at_limit(&loader, "memory ran out");
	else
		yaml_parser_set_input_string(&loader.parser, (const unsigned char *)content.at,
					     content.length);
	while (advance(&loader) && (loader.event.type == YAML_STREAM_START_EVENT ||
				    loader.event.type == YAML_DOCUMENT_START_EVENT))
		continue;
	root = load(&loader, 0);
	if (loader.too_big)
		error_set(error, "%s: %s", name, loader.fault);
	else if (loader.fault)
		error_set(error, "%s:%zu: not valid YAML: %s", name,
			  loader.parser.problem_mark.line + 1, loader.fault);
	else if (!json_object_is_type(root, json_type_object))
		error_set(error, "%s: expected YAML with keys and values", name);
	if (loader.fault || !json_object_is_type(root, json_type_object)) {
		json_object_put(root);
		root = NULL;
	}
	yaml_event_delete(&loader.event);
	yaml_parser_delete(&loader.parser);
	json_object_put(loader.anchors);
	json_object_put(loader.sizes);
	errno = loader.too_big ? EFBIG : EINVAL;
	return root;
}

unsigned yaml_tree_line(struct json_object *value)
{
	/* json-c keeps the spelling of a fraction in the same place. */
	const unsigned *line = value && !json_object_is_type(value, json_type_double)
				       ? json_object_get_userdata(value)
				       : NULL;

	return line ? *line : 0;
}

bool is_yaml_name(const char *path)
{
	return name_fits(span_of(path), "*.yaml") || name_fits(span_of(path), "*.yml");
}
