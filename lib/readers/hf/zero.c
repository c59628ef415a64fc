/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/hf/zero.h"

/* Anything but a plain no may be a yes: a file's unknown parts read as "auto". */
static bool may_be_on(struct json_object *object, const char *key)
{
	struct json_object *value = document_find(object, key);

	if (json_object_is_type(value, json_type_object))
		return !streq(json_object_get_string(document_find(value, "device")), "none");
	return json_object_get_boolean(value);
}

static bool any_may_be_on(struct json_object *object, const char *const *keys)
{
	while (*keys && !may_be_on(object, *keys))
		keys++;
	return *keys != NULL;
}

void zero_read(struct json_object *root, struct value figures[static FIGURE_COUNT])
{
	static const char *const state_offloads[] = { "offload_optimizer", "cpu_offload", "zenflow",
						      NULL };
	static const char *const weight_offloads[] = { "offload_param", "cpu_offload_param",
						       "cpu_offload_params", NULL };
	/* With any of these, no less is needed than by FSDP over the whole world. */
	static const char *const leaner[] = { "bf16.bf16_master_weights_and_grads",
					      "bf16.bf16_optimizer_states",
					      "fp16.fp16_master_weights_and_grads",
					      "autotuning.enabled",
					      "tensor_parallel",
					      "pipeline",
					      "sequence_parallel_size",
					      NULL };
	struct json_object *zero = document_find(root, "zero_optimization");
	struct json_object *stage = document_find(zero, "stage");
	const char *optimizer = json_object_get_string(document_find(root, "optimizer.type"));
	const int number = json_object_get_int(stage);

	if (!zero)
		return;
	if (any_may_be_on(root, leaner) || !json_object_is_type(stage, json_type_int) ||
	    number < 0 || number > 3)
		figures[FIGURE_SHARD].number = SHARD_FSDP;
	else
		figures[FIGURE_SHARD].number = SHARD_NONE + (unsigned)number;
	if (any_may_be_on(zero, weight_offloads))
		figures[FIGURE_OFFLOAD].number = OFFLOAD_ALL;
	else if (any_may_be_on(zero, state_offloads))
		figures[FIGURE_OFFLOAD].number = OFFLOAD_OPTIMIZER;
	if (may_be_on(zero, "zero_quantized_nontrainable_weights"))
		figures[FIGURE_WEIGHTS].number = WEIGHTS_INT4;
	if (optimizer && !span_is_nocase(span_of(optimizer), "adam") &&
	    !span_is_nocase(span_of(optimizer), "adamw"))
		figures[FIGURE_OPTIMIZER].number = OPTIMIZER_STATELESS;
}
