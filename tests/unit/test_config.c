/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/unit/unit.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "readers/hf/config.h"

struct example {
	const char *json; /* with ' for " */
	const char *expected;
};

/* "layers heads kv_heads experts / global micro accum", or the error. */
static struct error outcome(struct span content)
{
	struct config f;
	struct error said;

	if (config_parse("f", content, &f, &said) < 0) {
		assert_true(errno == EINVAL || errno == ENOTSUP);
		assert_int_equal(f.figures[FIGURE_LAYERS].number + f.figures[FIGURE_HEADS].number +
					 f.figures[FIGURE_GLOBAL_BATCH].number +
					 f.figures[FIGURE_MICRO_BATCH].number,
				 0);
		return said;
	}
	error_set(&said,
		  "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " / %" PRIu64 " %" PRIu64
		  " %" PRIu64 "%s",
		  f.figures[FIGURE_LAYERS].number, f.figures[FIGURE_HEADS].number,
		  f.figures[FIGURE_KV_HEADS].number, f.figures[FIGURE_EXPERTS].number,
		  f.figures[FIGURE_GLOBAL_BATCH].number, f.figures[FIGURE_MICRO_BATCH].number,
		  f.figures[FIGURE_GRAD_ACCUM].number, f.own_sizes ? " own" : "");
	return said;
}

static void check_examples(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char json[512], *quote;

		snprintf(json, sizeof(json), "%s", examples[i].json);
		while ((quote = strchr(json, '\'')))
			*quote = '"';
		assert_string_equal(outcome(span_of(json)).text, examples[i].expected);
	}
}

TEST(model_families_spell_their_figures_differently)
{
	static const struct example examples[] = {
		{ "{'num_hidden_layers':32,'num_attention_heads':32,'num_key_value_heads':8,"
		  "'num_local_experts':8,'max_position_embeddings':4096}",
		  "32 32 8 8 / 0 0 0" },
		{ "{'n_layer':48,'n_head':25}", "48 25 0 0 / 0 0 0" },
		{ "{'n_routed_experts':256,'n_shared_experts':1}", "0 0 0 256 / 0 0 0" },
		{ "{'n_layers':40,'n_heads':48,'attn_config':{'kv_n_heads':8},"
		  "'ffn_config':{'moe_num_experts':16}}",
		  "40 48 8 16 / 0 0 0" },
		{ "{'num_layers':28,'multi_query_attention':true,'multi_query_group_num':2}",
		  "28 0 2 0 / 0 0 0" },
		{ "{'multi_query_attention':false,'multi_query_group_num':1}", "0 0 0 0 / 0 0 0" },
		{ "{'num_kv_heads':71,'multi_query':true}", "0 0 1 0 / 0 0 0" },
		{ "{'num_kv_heads':8,'multi_query':true,'new_decoder_architecture':true}",
		  "0 0 8 0 / 0 0 0" },
		{ "{'n_head_kv':8,'multi_query':true}", "0 0 8 0 / 0 0 0" },
		{ "{'num_attention_heads':16,'vision_config':{'num_hidden_layers':27},"
		  "'text_config':{'num_hidden_layers':62}}",
		  "62 0 0 0 / 0 0 0" },
		{ "{'text_config':null,'n_layer':2,'limit':[0.0,Infinity,-Infinity,NaN]}",
		  "2 0 0 0 / 0 0 0" },
	};

	check_examples(examples, COUNT_OF(examples));
}

TEST(a_figure_that_could_mislead_is_absent)
{
	static const struct example examples[] = {
		{ "{'num_layers':6,'num_decoder_layers':6,'num_heads':8}", "0 8 0 0 / 0 0 0" },
		{ "{'is_encoder_decoder':true,'num_hidden_layers':12,"
		  "'encoder_attention_heads':16,'decoder_attention_heads':8}",
		  "0 0 0 0 / 0 0 0" },
		{ "{'num_layers':28,'num_hidden_layers':56,'n_layer':56}", "0 0 0 0 / 0 0 0" },
		{ "{'num_attention_heads':[12,16],'num_kv_heads':[4,4],'num_experts':[]}",
		  "0 0 4 0 / 0 0 0" },
		{ "{'num_key_value_heads':null,'num_kv_heads':2,'num_experts':0,'n_layer':-1}",
		  "0 0 2 0 / 0 0 0" },
		{ "{'num_experts':1,'n_layer':{'vision':5}}", "0 0 0 0 / 0 0 0" },
		{ "{'model_type':'bert','train_batch_size':256}", "0 0 0 0 / 0 0 0" },
		{ "{'train_batch_size':64,'elasticity':{'enabled':true}}", "0 0 0 0 / 0 0 0" },
		{ "{'train_micro_batch_size_per_gpu':[1,2],'autotuning':{'enabled':true}}",
		  "0 0 0 0 / 0 0 0" },
	};

	check_examples(examples, COUNT_OF(examples));
}

TEST(deepspeed_files_give_the_batch)
{
	static const struct example examples[] = {
		{ "{'train_batch_size':5e8,'train_micro_batch_size_per_gpu':2.0,"
		  "'gradient_accumulation_steps':'auto','elasticity':{'enabled':false}}",
		  "0 0 0 0 / 500000000 2 0" },
		{ "{/* note */'gradient_accumulation_steps':4, // note\n}", "0 0 0 0 / 0 0 4" },
		{ "{'sequence_parallel_size':1,'pipeline':{'stages':'auto'},'tensor_parallel':3}",
		  "0 0 0 0 / 0 0 0" },
		{ "{'train_batch_size':8,'sequence_parallel_size':4}", "0 0 0 0 / 8 0 0 own" },
		{ "{'tensor_parallel':{'autotp_size':2}}", "0 0 0 0 / 0 0 0 own" },
		{ "{'pipeline':{'stages':2}}", "0 0 0 0 / 0 0 0 own" },
	};

	check_examples(examples, COUNT_OF(examples));
}

#define RANGE "; expected a whole number from 1 to 2147483647"

TEST(faults_name_their_line_or_key)
{
	static const struct example examples[] = {
		{ "\xef\xbb\xbf{\r\n'n_layer':\t4\r\n}\r\n", "4 0 0 0 / 0 0 0" },
		{ "{\r\n'a':1,\r\n'b':?}", "f:3: not valid JSON: unexpected character" },
		{ "{\r'a':1,\r'b':?}", "f:3: not valid JSON: unexpected character" },
		{ "{\n'a':1\n", "f:2: not valid JSON: the file ends too soon" },
		{ "{}\n\n{}", "f:3: not valid JSON: text after the closing brace" },
		{ "[1]", "f: expected a JSON object, in braces" },
		{ "null\n", "f: expected a JSON object, in braces" },
		{ "", "f: the file is empty" },
		{ "\xff\xfe{", "f: the file is UTF-16; save it as UTF-8" },
		{ "{'n_layer':2,'n_head':2.5}", "f: n_head is '2.5'" RANGE },
		{ "{'n_layer':Infinity}", "f: n_layer is 'Infinity'" RANGE },
		{ "{'n_layer':true}", "f: n_layer is 'true'" RANGE },
		{ "{'train_batch_size':0}", "f: train_batch_size is '0'" RANGE },
		{ "{'train_batch_size':4294967297}", "f: train_batch_size is '4294967297'" RANGE },
		{ "{'train_batch_size':'32'}", "f: train_batch_size is '\"32\"'" RANGE },
	};

	check_examples(examples, COUNT_OF(examples));
	assert_contains(outcome((struct span){ "{}\n\0x", 5 }).text, "f:2: a NUL byte");
}

static struct error outcome_at_depth(int levels)
{
	struct text json = { 0 };
	struct error said;

	for (int i = 0; i < levels; i++)
		text_add(&json, "{\"a\":");
	text_add(&json, "1");
	for (int i = 0; i < levels; i++)
		text_add(&json, "}");
	said = outcome(span_of(text_string(&json)));
	text_free(&json);
	return said;
}

TEST(nesting_stops_at_64_levels)
{
	assert_string_equal(outcome_at_depth(64).text, "0 0 0 0 / 0 0 0");
	assert_string_equal(outcome_at_depth(65).text, "f:1: nested more than 64 levels deep");
}

TEST(only_regular_files_of_16_mib_are_read)
{
	char directory[] = "/tmp/trainrig-config-XXXXXX", path[64];
	struct config figures;
	struct error error;

	assert_non_null(mkdtemp(directory));
	snprintf(path, sizeof(path), "%s/config.json", directory);
	assert_int_equal(config_read(path, &figures, &error), -1);
	assert_int_equal(errno, ENOENT);
	assert_int_equal(config_read(directory, &figures, &error), -1);
	assert_contains(error.text, "directory");

	assert_int_equal(mkfifo(path, 0600), 0);
	assert_int_equal(config_read(path, &figures, &error), -1);
	assert_int_not_equal(errno, ENOENT);

	assert_int_equal(file_replace(path, "{\"n_layer\":7}", 13, 0600, &error), 0);
	assert_int_equal(config_read(path, &figures, &error), 0);
	assert_int_equal(figures.figures[FIGURE_LAYERS].number, 7);

	assert_int_equal(truncate(path, CONFIG_BYTES_MAX + 1), 0);
	assert_int_equal(config_read(path, &figures, &error), -1);
	assert_int_equal(errno, EFBIG);
	assert_int_equal(unlink(path) | rmdir(directory), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(model_families_spell_their_figures_differently),
		cmocka_unit_test(a_figure_that_could_mislead_is_absent),
		cmocka_unit_test(deepspeed_files_give_the_batch),
		cmocka_unit_test(faults_name_their_line_or_key),
		cmocka_unit_test(nesting_stops_at_64_levels),
		cmocka_unit_test(only_regular_files_of_16_mib_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
