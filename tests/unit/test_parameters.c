/* SPDX-License-Identifier: Apache-2.0 */
/* Parameter counts from config files. tests/torch/memory.bats holds them to transformers. */
#include "tests/unit/jobs.h"

#include "readers/hf/config.h"

#define SIZES_8B                                                                                   \
	"\"hidden_size\": 4096, \"num_hidden_layers\": 32, \"num_attention_heads\": 32, "          \
	"\"num_key_value_heads\": 8, \"intermediate_size\": 14336, "
#define LLAMA_3 SIZES_8B "\"vocab_size\": 128256, \"model_type\": \"llama\""

static struct config config_of(const char *members)
{
	struct config config;
	struct error error;
	char content[1024];

	snprintf(content, sizeof(content), "{%s}", members);
	if (config_parse("config.json", span_of(content), &config, &error) < 0)
		fail_msg("%s", error.text);
	return config;
}

static uint64_t count_of(const char *members)
{
	return config_of(members).figures[FIGURE_PARAMS].number;
}

TEST(published_models_are_counted_exactly)
{
	const struct config mixtral = config_of(
		SIZES_8B
		"\"vocab_size\": 32000, \"model_type\": \"mixtral\", \"num_local_experts\": 8");

	assert_int_equal(count_of(LLAMA_3), 8030261248);
	assert_int_equal(count_of(LLAMA_3 ", \"head_dim\": 128.0"), 8030261248);
	assert_int_equal(count_of("\"model_type\": \"llama\", \"hidden_size\": 4096, "
				  "\"num_hidden_layers\": 32, \"num_attention_heads\": 32, "
				  "\"intermediate_size\": 11008, \"vocab_size\": 32000"),
			 6738415616);
	assert_int_equal(mixtral.figures[FIGURE_PARAMS].number, 46702792704);
	assert_int_equal(mixtral.figures[FIGURE_EXPERT_PARAMS].number,
			 32ULL * 8 * 3 * 4096 * 14336);
}

TEST(an_output_matrix_counts_only_where_there_is_one)
{
	const uint64_t without = 8030261248 - 128256ULL * 4096;

	assert_int_equal(count_of(LLAMA_3 ", \"tie_word_embeddings\": true"), without);
	assert_int_equal(
		count_of(LLAMA_3 ", \"architectures\": [\"LlamaForSequenceClassification\"]"),
		without);
	assert_int_equal(count_of("\"model_type\": \"llava\", \"text_config\": {" LLAMA_3 "}"),
			 without);
	assert_int_equal(count_of(LLAMA_3 ", \"architectures\": [\"LlamaForCausalLM\"]"),
			 8030261248);
}

TEST(nothing_is_guessed)
{
	assert_int_equal(
		count_of(SIZES_8B "\"vocab_size\": 128256, \"model_type\": \"starcoder2\""), 0);
	assert_int_equal(count_of(SIZES_8B "\"vocab_size\": 128256"), 0);
	assert_int_equal(count_of(SIZES_8B "\"model_type\": \"llama\""), 0);
	assert_int_equal(count_of(LLAMA_3 ", \"head_dim\": \"wide\""), 0);
	assert_int_equal(count_of(LLAMA_3 ", \"quantization_config\": {\"bits\": 2}"), 0);
	assert_int_equal(count_of(LLAMA_3
				  ", \"hidden_size\": 1000000, \"num_hidden_layers\": 1000000, "
				  "\"head_dim\": 1000000, \"num_attention_heads\": 1000000"),
			 0);
}

static uint64_t floor_with(const char *members, const char *words)
{
	const struct config config = config_of(members);
	struct facts job = { 0 };
	struct verdict verdict;
	uint64_t floor;

	job_add_words(&job, "--gpus=1 --train-framework=vllm --train-memory=offload=none");
	job_add_words(&job, words);
	script_facts_add_config(&job.script, &config);
	evaluate(&job, NULL, &verdict);
	floor = verdict.floor;
	verdict_free(&verdict);
	facts_free(&job);
	return floor;
}

TEST(a_files_count_yields_to_the_options)
{
	assert_int_equal(floor_with(LLAMA_3, "--train-model=layers=32,seq=8192"), 2 * 8030261248);
	assert_int_equal(floor_with(LLAMA_3, "--train-model=layers=2"), 0);
	assert_int_equal(floor_with(LLAMA_3, "--train-model=params=1B"), 2000000000);
	assert_int_equal(floor_with(LLAMA_3 ", \"quantization_config\": {\"bits\": 4}", NULL),
			 8030261248 / 2);
	assert_int_equal(floor_with(LLAMA_3 ", \"quantization_config\": {\"bits\": 4}",
				    "--train-memory=weights=bf16"),
			 2 * 8030261248);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(published_models_are_counted_exactly),
		cmocka_unit_test(an_output_matrix_counts_only_where_there_is_one),
		cmocka_unit_test(nothing_is_guessed),
		cmocka_unit_test(a_files_count_yields_to_the_options),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
