/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the figures of a model or a batch from a JSON or YAML file. */
#pragma once

#include "model/script_facts.h"
#include "readers/formats/document.h"

#define CONFIG_BYTES_MAX ((size_t)16 << 20)

/*
 * Reads a Hugging Face config.json or a DeepSpeed JSON file; its keys tell which. Any other JSON
 * object gives no figures, nor does a key with no single number that a rule can trust.
 * Returns 0, or -1 with OUT zeroed and "PATH: cause" or
 * "PATH:LINE: cause" in ERROR. errno is ENOENT for a missing file, and EINVAL for bad content.
 */
int config_read(const char *path, struct config *out, struct error *error);

/* The same for CONTENT, with NAME for the messages. */
int config_parse(const char *name, struct span content, struct config *out, struct error *error);

/* The same for a file that is already parsed. ROOT is NULL if that failed. */
int config_take(const char *name, struct json_object *root, struct config *out,
		struct error *error);
