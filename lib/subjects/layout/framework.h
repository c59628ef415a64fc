/* SPDX-License-Identifier: Apache-2.0 */
/* Which layout rules each framework has. */
#pragma once

#include "subjects/layout/layout.h"

/* Where frameworks read a shared rule differently. */
enum trait {
	TRAIT_ETP_IS_TP = BIT(0),	  /* etp defaults to tp, not to 1 */
	TRAIT_KV_REPLICATED = BIT(1),	  /* key-value heads may be fewer than tp */
	TRAIT_SPARE_GPUS = BIT(2),	  /* the layout must fit the world, not fill it */
	TRAIT_OWN_MICROBATCHES = BIT(3),  /* the pipeline splits the micro-batch further itself */
	TRAIT_FILLS_PIPELINE = BIT(4),	  /* needs pp - 1 microbatches, interleaved or not */
	TRAIT_CP_WITHIN_TP = BIT(5),	  /* cp may regroup the tp ranks, and add none */
	TRAIT_SEQ_ALWAYS_SPLIT = BIT(6),  /* 2 x tp x cp must divide seq, even at cp 1 */
	TRAIT_NO_EP = BIT(7),		  /* fails at any ep above 1 */
	TRAIT_EP_WITHIN_REPLICA = BIT(8), /* experts are spread over one of the dp_replicas */
};

struct framework {
	const char *name;
	enum framework_id id;
	unsigned until; /* the last VERSION_OF() that this row covers; 0 for the current one */
	unsigned refuses, warns; /* sets of enum layout_rule */
	unsigned traits;
};

/* Older rows of a framework come first. The table ends with a row of zeroes. */
extern const struct framework frameworks[];

/* Reads NAME[@VERSION]. NULL, with the nearest known name in ERROR, if there is no such row. */
const struct framework *framework_parse(const char *value, struct error *error);

/* The row of its current release. */
const struct framework *framework_of(enum framework_id id);

/* For NULL, the nameless row whose model and expert rules only warn. */
const struct framework *framework_or_none(const struct framework *framework);
