/* SPDX-License-Identifier: Apache-2.0 */
/* Parses YAML into the tree that JSON gives, so that document_find() serves both. */
#pragma once

#include "readers/formats/document.h"

#define YAML_EXPANSION_MAX ((size_t)16 << 20)

/*
 * As document_parse(), for the first document in CONTENT, which must be a mapping. errno is EFBIG
 * if its aliases expand past the limit or it nests too deep, and otherwise EINVAL.
 */
struct json_object *yaml_tree_parse(const char *name, struct span content, struct error *error);

/* The line of a scalar in such a tree. 0 for anything else. */
unsigned yaml_tree_line(struct json_object *value);

bool is_yaml_name(const char *path);
