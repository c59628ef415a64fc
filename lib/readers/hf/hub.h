/* SPDX-License-Identifier: Apache-2.0 */
/* Finds a model's config.json in the local Hugging Face cache. The network is never used. */
#pragma once

#include "base/arena.h"

/* The variables that say where the cache is, strongest first, and its path under each. */
extern const struct hub_root {
	const char *variable, *below;
} hub_roots[];

/* The file of model ID's main revision, or NULL. ROOT is the value of ROW's variable. */
const char *hub_config(const struct hub_root *row, const char *root, const char *id,
		       struct arena *arena);
