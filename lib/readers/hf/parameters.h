/* SPDX-License-Identifier: Apache-2.0 */
/* Counts the parameters of a decoder from its sizes. A count is never above the model's own. */
#pragma once

#include "model/figures.h"

struct json_object;

/*
 * Sets the COUNT_FIGURES of the language MODEL in ROOT, a config.json, and the weights' type if
 * they are quantized. Sets nothing for an unknown model_type, or where a size is missing.
 */
void parameters_of_config(struct json_object *root, struct json_object *model,
			  struct value figures[static FIGURE_COUNT]);

/* A decoder's sizes. */
struct shape {
	uint64_t hidden, layers, vocabulary;
	uint64_t attention;	/* the parameters of a layer, apart from its MLP */
	uint64_t ffn, matrices; /* a dense MLP's width; 3 with a gate, and else 2 */
	uint64_t sparse_layers, experts, expert_ffn, shared_ffn;
	uint64_t sparse_extra, expert_extra; /* biases and gates, for each such layer and expert */
	bool has_output;		     /* a matrix of its own, not tied to the embeddings */
};

/* The four projections of attention. */
uint64_t parameters_of_attention(uint64_t hidden, uint64_t heads, uint64_t kv_heads,
				 uint64_t head_size);

/* Sets the COUNT_FIGURES, unless the count is above PARAMS_MAX. */
void parameters_of_shape(const struct shape *shape, struct value figures[static FIGURE_COUNT]);
