/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/formats/document.h"

#include <errno.h>
#include <stdio.h>

#define MODEL_KEY "\"model_type\""

static bool starts_with(struct span content, const char *prefix)
{
	return content.length >= strlen(prefix) && memcmp(content.at, prefix, strlen(prefix)) == 0;
}

/* Counts from 1. A line ends with LF, CRLF or a lone CR. */
static size_t line_at(struct span content, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && i + 1 < content.length; i++)
		line += content.at[i] == '\n' ||
			(content.at[i] == '\r' && content.at[i + 1] != '\n');
	return line;
}

static int check_is_text(const char *name, struct span content, struct error *error)
{
	const char *nul;

	errno = EINVAL;
	if (span_trim(content).length == 0)
		return error_set(error, "%s: the file is empty", name);
	if (starts_with(content, "\xff\xfe") || starts_with(content, "\xfe\xff"))
		return error_set(error, "%s: the file is UTF-16; save it as UTF-8", name);
	nul = memchr(content.at, '\0', content.length);
	if (nul)
		return error_set(error, "%s:%zu: a NUL byte; expected JSON text in UTF-8", name,
				 line_at(content, (size_t)(nul - content.at)));
	return 0;
}

static int check_parsed(const char *name, struct span content, struct json_tokener *tokener,
			struct json_object *root, struct error *error)
{
	enum json_tokener_error fault = json_tokener_get_error(tokener);
	size_t end = (size_t)tokener->char_offset, line = line_at(content, end);

	/* DeepSpeed also reads Hjson, and other trainers TOML. A model's file must be JSON. */
	errno = EINVAL;
	if (fault != json_tokener_success && fault != json_tokener_continue &&
	    !memmem(content.at, content.length, MODEL_KEY, strlen(MODEL_KEY)))
		errno = ENOTSUP;
	if (fault == json_tokener_success && end < content.length && *span_trim(content).at != '{')
		errno = ENOTSUP;
	if (fault == json_tokener_error_depth)
		return error_set(error, "%s:%zu: nested more than %d levels deep", name, line,
				 DOCUMENT_DEPTH_MAX);
	if (fault == json_tokener_continue)
		return error_set(error, "%s:%zu: not valid JSON: the file ends too soon", name,
				 line);
	if (fault != json_tokener_success)
		return error_set(error, "%s:%zu: not valid JSON: %s", name, line,
				 json_tokener_error_desc(fault));
	if (!json_object_is_type(root, json_type_object))
		return error_set(error, "%s: expected a JSON object, in braces", name);
	if (end < content.length)
		return error_set(error, "%s:%zu: not valid JSON: text after the closing brace",
				 name, line);
	return 0;
}

struct json_object *document_parse(const char *name, struct span content, struct error *error)
{
	struct json_tokener *tokener;
	struct json_object *root;

	if (starts_with(content, "\xef\xbb\xbf"))
		content = (struct span){ content.at + 3, content.length - 3 };
	if (check_is_text(name, content, error) < 0)
		return NULL;
	/* json-c counts the innermost value as a level. */
	tokener = json_tokener_new_ex(DOCUMENT_DEPTH_MAX + 1);
	if (!tokener) {
		error_set(error, "%s: out of memory", name);
		return NULL;
	}
	errno = 0;
	root = json_tokener_parse_ex(tokener, content.at, (int)content.length);
	/* json-c takes a failed allocation for the end of the document. */
	if ((errno == ENOMEM ? error_set(error, "%s: there is too little memory to read it", name)
			     : check_parsed(name, content, tokener, root, error)) < 0) {
		json_object_put(root);
		root = NULL;
	}
	json_tokener_free(tokener);
	return root;
}

struct json_object *document_find(struct json_object *object, const char *path)
{
	struct span rest = span_of(path), part;
	char key[64];

	while (span_next(&rest, '.', &part)) {
		snprintf(key, sizeof(key), "%.*s", SPAN_ARGS(part));
		if (!json_object_object_get_ex(object, key, &object))
			return NULL;
	}
	return object;
}
