/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/hf/config.h"

#include <errno.h>

#include "base/file.h"
#include "readers/formats/document.h"
#include "readers/formats/yaml_tree.h"
#include "readers/hf/parameters.h"
#include "readers/hf/zero.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* How the model families spell each figure. */
static const char *const *const layer_keys =
	KEYS("num_hidden_layers", "n_layer", "n_layers", "num_layers");
static const char *const *const head_keys =
	KEYS("num_attention_heads", "n_head", "n_heads", "num_heads", "attention_heads",
	     "encoder_attention_heads", "decoder_attention_heads");
static const char *const *const kv_head_keys = KEYS(
	"num_key_value_heads", "num_kv_heads", "n_head_kv", "n_kv_heads", "attn_config.kv_n_heads");
static const char *const *const expert_keys =
	KEYS("num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts",
	     "ffn_config.moe_num_experts");

/* Where a multimodal model keeps its language model, which is the part that a layout splits. */
static const char *const *const language_model_keys =
	KEYS("text_config", "llm_config", "language_config", "thinker_config.text_config");

static const char *const *const own_size_keys =
	KEYS("sequence_parallel_size", "tensor_parallel.autotp_size", "tensor_parallel.tp.tp_size",
	     "pipeline.stages");

struct reader {
	const char *name;
	struct error *error;
	bool failed;
};

static bool is_number(struct json_object *value)
{
	return json_object_is_type(value, json_type_int) ||
	       json_object_is_type(value, json_type_double);
}

/* VALUE as a count, which may be written 5e8 or 32.0. 0 if it is anything else. */
static uint64_t count_of(struct json_object *value)
{
	double number = is_number(value) ? json_object_get_double(value) : 0;

	if (number >= 1 && number <= (double)COUNT_MAX && number == (double)(uint64_t)number)
		return (uint64_t)number;
	return 0;
}

static bool is_auto(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) &&
	       streq(json_object_get_string(value), "auto");
}

static bool is_true(struct json_object *object, const char *key)
{
	return json_object_get_boolean(document_find(object, key));
}

static uint64_t read_count(struct reader *reader, const char *key, struct json_object *value)
{
	uint64_t count = count_of(value);
	const char *written;

	if (count || !value || is_auto(value) || reader->failed)
		return count;
	written = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
	error_set(reader->error, "%s: %s is %s; expected a whole number from 1 to %" PRIu64,
		  reader->name, key, QUOTE(written ? written : ""), COUNT_MAX);
	reader->failed = true;
	return 0;
}

/* A list gives a figure for each layer or stage, so it counts only if they are all the same. */
static uint64_t common_count(struct json_object *list)
{
	uint64_t first = count_of(json_object_array_get_idx(list, 0));

	for (size_t i = 1; i < json_object_array_length(list); i++)
		if (count_of(json_object_array_get_idx(list, i)) != first)
			return 0;
	return first;
}

static uint64_t read_model_value(struct reader *reader, const char *key, struct json_object *value)
{
	if (json_object_is_type(value, json_type_array))
		return common_count(value);
	if (json_object_is_type(value, json_type_object)) /* a figure for each part of the model */
		return 0;
	/* Models write "none" as null, 0 or -1. */
	if (is_number(value) && json_object_get_double(value) <= 0)
		return 0;
	return read_count(reader, key, value);
}

/* Spellings that disagree describe different parts of a model, and neither stands for it all. */
static uint64_t read_model_figure(struct reader *reader, struct json_object *model,
				  const char *const *keys)
{
	uint64_t figure = 0;
	bool seen = false;

	for (; *keys; keys++) {
		struct json_object *value = document_find(model, *keys);
		uint64_t count = read_model_value(reader, *keys, value);

		if (!value)
			continue;
		figure = !seen || count == figure ? count : 0;
		seen = true;
	}
	return figure;
}

static uint64_t read_kv_heads(struct reader *reader, struct json_object *model)
{
	/* Falcon 7B writes num_kv_heads 71 and has one; Falcon 40B ignores multi_query. */
	if (is_true(model, "multi_query") && !is_true(model, "new_decoder_architecture") &&
	    !document_find(model, "n_head_kv"))
		return 1;
	if (is_true(model, "multi_query_attention"))
		return read_model_figure(reader, model, KEYS("multi_query_group_num"));
	return read_model_figure(reader, model, kv_head_keys);
}

static struct json_object *language_model(struct json_object *root)
{
	for (const char *const *key = language_model_keys; *key; key++)
		if (json_object_is_type(document_find(root, *key), json_type_object))
			return document_find(root, *key);
	return root;
}

static void read_model(struct reader *reader, struct json_object *root, struct config *out)
{
	struct json_object *model = language_model(root);

	/* A pipeline splits two stacks together or apart, as the framework chooses. */
	if (!is_true(model, "is_encoder_decoder") && !document_find(model, "num_decoder_layers") &&
	    !document_find(model, "decoder_layers"))
		out->figures[FIGURE_LAYERS].number = read_model_figure(reader, model, layer_keys);
	out->figures[FIGURE_HEADS].number = read_model_figure(reader, model, head_keys);
	out->figures[FIGURE_KV_HEADS].number = read_kv_heads(reader, model);
	out->figures[FIGURE_EXPERTS].number = read_model_figure(reader, model, expert_keys);
	/* Only fixes use it, so a value that is no count is no error. */
	out->figures[FIGURE_FFN].number = count_of(document_find(model, "intermediate_size"));
	/* Families with dense and sparse members, such as Jamba, write a dense one as 1 expert. */
	if (out->figures[FIGURE_EXPERTS].number == 1)
		out->figures[FIGURE_EXPERTS].number = 0;
	parameters_of_config(root, model, out->figures);
}

static void read_batch_figure(struct reader *reader, struct json_object *root, const char *key,
			      struct value *out)
{
	out->number = read_count(reader, key, document_find(root, key));
	out->origin.key = key;
}

static void read_deepspeed(struct reader *reader, struct json_object *root, struct config *out)
{
	for (const char *const *key = own_size_keys; *key; key++)
		out->own_sizes |= count_of(document_find(root, *key)) > 1;
	zero_read(root, out->figures);
	/* With either of these, DeepSpeed chooses the batch itself. */
	if (is_true(root, "elasticity.enabled") || is_true(root, "autotuning.enabled"))
		return;
	read_batch_figure(reader, root, "train_batch_size", &out->figures[FIGURE_GLOBAL_BATCH]);
	read_batch_figure(reader, root, "train_micro_batch_size_per_gpu",
			  &out->figures[FIGURE_MICRO_BATCH]);
	read_batch_figure(reader, root, "gradient_accumulation_steps",
			  &out->figures[FIGURE_GRAD_ACCUM]);
}

/* The names that Hugging Face's Trainer and axolotl give to the batch. */
static void read_recipe(struct json_object *root, struct config *out)
{
	static const char *const keys[] = { "per_device_train_batch_size", "micro_batch_size" };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (count_of(document_find(root, keys[i])))
			out->figures[FIGURE_MICRO_BATCH] =
				(struct value){ count_of(document_find(root, keys[i])),
						.origin.key = keys[i] };
	out->own_sizes |= count_of(document_find(root, "tensor_parallel_size")) > 1 ||
			  count_of(document_find(root, "context_parallel_size")) > 1;
}

int config_parse(const char *name, struct span content, struct config *out, struct error *error)
{
	struct json_object *root =
		(is_yaml_name(name) ? yaml_tree_parse : document_parse)(name, content, error);
	const int result = config_take(name, root, out, error);

	json_object_put(root);
	return result;
}

int config_take(const char *name, struct json_object *root, struct config *out, struct error *error)
{
	struct reader reader = { name, error, .failed = !root };

	*out = (struct config){ 0 };
	if (root) {
		read_model(&reader, root, out);
		/* A model's file may keep the batch of the run that trained it. */
		if (!document_find(root, "model_type"))
			read_deepspeed(&reader, root, out);
		if (is_yaml_name(name))
			read_recipe(root, out);
	}
	FOR_EACH_FIGURE(figure, ALL_FIGURES)
		if (out->figures[figure].number)
			out->figures[figure].origin.kind =
				is_yaml_name(name) ? ORIGIN_YAML : ORIGIN_JSON;
	if (!reader.failed)
		return 0;
	*out = (struct config){ 0 };
	if (root || (errno != ENOMEM && errno != ENOTSUP && errno != EFBIG))
		errno = EINVAL;
	return -1;
}

int config_read(const char *path, struct config *out, struct error *error)
{
	struct text content = { 0 };
	int result = file_read(path, CONFIG_BYTES_MAX, &content, error), cause;

	*out = (struct config){ 0 };
	if (result == 0)
		result = config_parse(path, (struct span){ text_string(&content), content.length },
				      out, error);
	cause = errno;
	text_free(&content);
	errno = cause;
	return result;
}
