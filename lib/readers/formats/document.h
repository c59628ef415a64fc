/* SPDX-License-Identifier: Apache-2.0 */
/* Parses a JSON file as people really save it, and finds values in it by path. */
#pragma once

#include <json.h>

#include "base/parse.h"

#define DOCUMENT_DEPTH_MAX 64

/*
 * Parses CONTENT, which must be one JSON object of less than 2 GiB. Takes a byte order mark,
 * Infinity, NaN, comments and trailing commas, as the frameworks' own readers variously do.
 * Returns what the caller gives to json_object_put(), or NULL with "NAME:LINE: cause" in ERROR.
 * Then errno is ENOTSUP if the file may be in a form that a trainer can read.
 */
struct json_object *document_parse(const char *name, struct span content, struct error *error);

/* The value at PATH, keys joined by dots. NULL if it is null or missing, or if OBJECT is NULL. */
struct json_object *document_find(struct json_object *object, const char *path);
