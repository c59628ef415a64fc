/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/hf/parameters.h"

#include "readers/formats/document.h"

enum feature {
	TIED = BIT(0),		 /* unless the file says otherwise */
	FULL_KV = BIT(1),	 /* as many key-value heads as heads, unless it says otherwise */
	FOUR_NORMS = BIT(2),	 /* in each layer, and not two */
	QKV_BIAS = BIT(3),	 /* unless it says otherwise */
	HEAD_NORMS = BIT(4),	 /* on queries and keys, shared by the heads */
	WIDE_NORMS = BIT(5),	 /* the same, for all the heads together */
	LATENT = BIT(6),	 /* DeepSeek's attention */
	EXPERTS = BIT(7),	 /* as wide as intermediate_size, in every layer */
	NARROW_EXPERTS = BIT(8), /* as wide as moe_intermediate_size */
	DENSE_FIRST = BIT(9),	 /* has first_k_dense_replace and n_shared_experts */
	SHARED_GATE = BIT(10),	 /* has shared_expert_intermediate_size */
	SINKS = BIT(11),	 /* gpt-oss, with a bias on everything */
};

/* Other types have the same keys and other layers, so the keys alone prove nothing. */
static const struct family {
	const char *type;
	unsigned features;
	const char *experts_key;
	uint64_t head_size; /* where the default is not hidden / heads */
} families[] = {
	{ "llama", FULL_KV },
	{ "mistral" },
	{ "phi3", FULL_KV },
	{ "granite", FULL_KV },
	{ "smollm3", TIED },
	{ "olmo2", FULL_KV | WIDE_NORMS },
	{ "gemma", TIED, .head_size = 256 },
	{ "gemma2", TIED | FOUR_NORMS, .head_size = 256 },
	{ "gemma3_text", TIED | FOUR_NORMS | HEAD_NORMS, .head_size = 256 },
	{ "qwen2", QKV_BIAS },
	{ "qwen3", HEAD_NORMS, .head_size = 128 },
	{ "mixtral", EXPERTS, "num_local_experts" },
	{ "olmoe", FULL_KV | WIDE_NORMS | EXPERTS, "num_experts" },
	{ "gpt_oss", QKV_BIAS | EXPERTS | SINKS, "num_local_experts", 64 },
	{ "qwen2_moe", QKV_BIAS | NARROW_EXPERTS | SHARED_GATE, "num_experts" },
	{ "qwen3_moe", HEAD_NORMS | NARROW_EXPERTS, "num_experts" },
	{ "glm4_moe", NARROW_EXPERTS | DENSE_FIRST, "n_routed_experts" },
	{ "deepseek_v2", LATENT | NARROW_EXPERTS | DENSE_FIRST, "n_routed_experts" },
	{ "deepseek_v3", LATENT | NARROW_EXPERTS | DENSE_FIRST, "n_routed_experts" },
	{ 0 },
};

/* No real size is near this, and it keeps sums of products of three sizes below 2^64. */
#define SIZE_LIMIT (1 << 20)

struct counter {
	struct json_object *model;
	const struct family *family;
	bool failed;
};

static bool has(const struct counter *counter, enum feature feature)
{
	return counter->family->features & feature;
}

static uint64_t size_or(struct counter *counter, const char *key, uint64_t otherwise)
{
	struct json_object *value = document_find(counter->model, key);
	const bool is_number = json_object_is_type(value, json_type_int) ||
			       json_object_is_type(value, json_type_double);
	const double size = json_object_get_double(value);

	if (!value)
		return otherwise;
	if (is_number && size >= 0 && size <= SIZE_LIMIT && size == (double)(uint64_t)size)
		return (uint64_t)size;
	counter->failed = true;
	return 0;
}

static uint64_t size_of(struct counter *counter, const char *key)
{
	const uint64_t size = size_or(counter, key, 0);

	counter->failed |= !size;
	return size ? size : 1;
}

static bool flag_or(struct json_object *object, const char *key, bool otherwise)
{
	struct json_object *value = document_find(object, key);

	return value ? json_object_get_boolean(value) : otherwise;
}

static const char *text_of(struct json_object *object, const char *key)
{
	return json_object_get_string(document_find(object, key));
}

uint64_t parameters_of_attention(uint64_t hidden, uint64_t heads, uint64_t kv_heads,
				 uint64_t head_size)
{
	return times(times(2 * hidden, head_size), heads + kv_heads);
}

static uint64_t latent_attention(struct counter *counter, uint64_t hidden, uint64_t heads)
{
	const uint64_t q_rank = size_or(counter, "q_lora_rank", 0);
	const uint64_t kv_rank = size_of(counter, "kv_lora_rank");
	const uint64_t plain = size_of(counter, "qk_nope_head_dim");
	const uint64_t rotary = size_of(counter, "qk_rope_head_dim");
	const uint64_t value = size_of(counter, "v_head_dim"), query = heads * (plain + rotary);

	/* Null means no low-rank queries, but an absent key means the class's own rank. */
	counter->failed |= !json_object_object_get_ex(counter->model, "q_lora_rank", NULL);
	return (q_rank ? q_rank * (hidden + query + 1) : hidden * query) +
	       hidden * (kv_rank + rotary) + kv_rank * (heads * (plain + value) + 1) +
	       heads * value * hidden;
}

static uint64_t plain_attention(struct counter *counter, uint64_t hidden, uint64_t heads)
{
	struct json_object *model = counter->model;
	const uint64_t kv =
		size_or(counter, "num_key_value_heads", has(counter, FULL_KV) ? heads : 1);
	const uint64_t usual = counter->family->head_size;
	const uint64_t head = size_or(counter, "head_dim", usual ? usual : hidden / heads);
	uint64_t count = parameters_of_attention(hidden, heads, kv, head);

	if (flag_or(model, "qkv_bias", flag_or(model, "attention_bias", true)) &&
	    has(counter, QKV_BIAS))
		count += head * (heads + 2 * kv) + (has(counter, SINKS) ? hidden : 0);
	if (has(counter, HEAD_NORMS))
		count += 2 * head;
	if (has(counter, WIDE_NORMS))
		count += head * (heads + kv);
	return count + (has(counter, SINKS) ? heads : 0);
}

/* Layer i, from 0, has experts if the step divides i + 1 and i is not listed as dense. */
static uint64_t stepped_layers(struct counter *counter, uint64_t layers)
{
	struct json_object *dense = document_find(counter->model, "mlp_only_layers");
	const bool is_list = json_object_is_type(dense, json_type_array);
	const uint64_t step = size_or(counter, "decoder_sparse_step", 1);
	uint64_t count = step ? layers / step : 0;

	counter->failed |= !step || (dense && !is_list);
	for (size_t i = 0; count && is_list && i < json_object_array_length(dense); i++) {
		const uint64_t layer = json_object_get_int64(json_object_array_get_idx(dense, i));

		count -= layer < layers && (layer + 1) % step == 0;
	}
	return count;
}

static void read_experts(struct counter *counter, struct shape *shape)
{
	/* transformers 5 writes some families' experts under Mixtral's key. */
	const char *key = document_find(counter->model, counter->family->experts_key)
				  ? counter->family->experts_key
				  : "num_local_experts";

	shape->experts = size_of(counter, key);
	shape->expert_ffn =
		has(counter, EXPERTS) ? shape->ffn : size_of(counter, "moe_intermediate_size");
	shape->sparse_layers = shape->layers;
	if (has(counter, DENSE_FIRST)) {
		const uint64_t dense = size_or(counter, "first_k_dense_replace", UINT64_MAX);

		counter->failed |=
			dense == UINT64_MAX || size_or(counter, "moe_layer_freq", 1) != 1;
		shape->sparse_layers = dense < shape->layers ? shape->layers - dense : 0;
		shape->shared_ffn = size_or(counter, "n_shared_experts", 0) * shape->expert_ffn;
	} else if (has(counter, NARROW_EXPERTS)) {
		shape->sparse_layers = stepped_layers(counter, shape->layers);
	}
	if (has(counter, SHARED_GATE)) {
		shape->shared_ffn = size_or(counter, "shared_expert_intermediate_size", 0);
		shape->sparse_extra = shape->hidden;
	}
	if (has(counter, SINKS))
		shape->expert_extra = 2 * shape->expert_ffn + shape->hidden + 1;
}

/* A file that names only other classes is of a classifier, a reward model or an embedder. */
static bool generates_text(struct json_object *root)
{
	const char *classes = text_of(root, "architectures");

	return !classes || strstr(classes, "ForCausalLM") ||
	       strstr(classes, "ForConditionalGeneration");
}

static struct shape read_shape(struct counter *counter, struct json_object *root)
{
	struct shape shape = { size_of(counter, "hidden_size"),
			       size_of(counter, "num_hidden_layers"),
			       size_of(counter, "vocab_size"),
			       .ffn = size_of(counter, "intermediate_size"), .matrices = 3 };
	const uint64_t heads = size_of(counter, "num_attention_heads");
	/* A multimodal model's own default may be to tie them. */
	const bool tied = flag_or(root, "tie_word_embeddings", false) ||
			  flag_or(counter->model, "tie_word_embeddings",
				  has(counter, TIED) || root != counter->model);

	shape.has_output = !tied && generates_text(root);
	shape.attention = has(counter, LATENT) ? latent_attention(counter, shape.hidden, heads)
					       : plain_attention(counter, shape.hidden, heads);
	shape.attention += (has(counter, FOUR_NORMS) ? 4 : 2) * shape.hidden;
	if (counter->family->experts_key)
		read_experts(counter, &shape);
	return shape;
}

/* The widest type that is no wider than the checkpoint's. 0 if its bits are unknown, or fewer. */
static enum weights quantized_weights(struct json_object *how)
{
	const char *method = text_of(how, "quant_method");
	const int bits = json_object_get_int(document_find(how, "bits"));

	if (streq(method, "fp8"))
		return WEIGHTS_FP8;
	if (bits == 8 || flag_or(how, "load_in_8bit", false))
		return WEIGHTS_INT8;
	if (bits >= 4 || flag_or(how, "load_in_4bit", false) || streq(method, "mxfp4"))
		return WEIGHTS_INT4;
	return 0;
}

void parameters_of_config(struct json_object *root, struct json_object *model,
			  struct value figures[static FIGURE_COUNT])
{
	struct json_object *quantization = document_find(root, "quantization_config");
	struct counter counter = { model, families };
	struct shape shape;

	while (counter.family->type && !streq(counter.family->type, text_of(model, "model_type")))
		counter.family++;
	if (!quantization)
		quantization = document_find(model, "quantization_config");
	if (!counter.family->type || (quantization && !quantized_weights(quantization)))
		return;
	shape = read_shape(&counter, root);
	if (counter.failed)
		return;
	parameters_of_shape(&shape, figures);
	figures[FIGURE_WEIGHTS].number = quantized_weights(quantization);
}

static uint64_t plus(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

void parameters_of_shape(const struct shape *shape, struct value figures[static FIGURE_COUNT])
{
	const uint64_t embeddings = times(shape->vocabulary, shape->hidden);
	const uint64_t output = shape->has_output ? embeddings : 0;
	const uint64_t column = times(shape->matrices, shape->hidden);
	const uint64_t expert = plus(times(column, shape->expert_ffn), shape->expert_extra);
	const uint64_t routed = times(times(shape->sparse_layers, shape->experts), expert);
	const uint64_t router = times(shape->experts, shape->hidden);
	const uint64_t terms[] = {
		embeddings,
		output,
		shape->hidden, /* the last norm */
		times(shape->layers, shape->attention),
		times(shape->layers - shape->sparse_layers, times(column, shape->ffn)),
		times(shape->sparse_layers, times(column, shape->shared_ffn)),
		times(shape->sparse_layers, plus(router, shape->sparse_extra)),
		routed,
	};
	uint64_t total = 0;

	for (size_t i = 0; i < COUNT_OF(terms); i++)
		total = plus(total, terms[i]);
	if (total > PARAMS_MAX)
		return;
	figures[FIGURE_PARAMS].number = total;
	figures[FIGURE_EXPERT_PARAMS].number = routed;
	figures[FIGURE_OUTPUT_PARAMS].number = output;
}
