/* SPDX-License-Identifier: Apache-2.0 */
#include "model/figures.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/keyval.h"

#define WORDS(...) .words = ((const char *const[]){ __VA_ARGS__, NULL })

const struct figure_row figure_table[FIGURE_COUNT] = {
	[FIGURE_WORLD] = { "world", "train-world", "TRAINRIG_WORLD_SIZE" },
	[FIGURE_TP] = { "tp", "train-tp", "TRAINRIG_TP" },
	[FIGURE_PP] = { "pp", "train-pp", "TRAINRIG_PP" },
	[FIGURE_CP] = { "cp", "train-cp", "TRAINRIG_CP" },
	[FIGURE_EP] = { "ep", "train-ep", "TRAINRIG_EP" },
	[FIGURE_ETP] = { "etp", "train-etp", "TRAINRIG_ETP" },
	[FIGURE_VPP] = { "vpp", "train-vpp", "TRAINRIG_VPP" },
	[FIGURE_DP] = { "dp", "train-dp", "TRAINRIG_DP" },
	[FIGURE_GLOBAL_BATCH] = { "global_batch", "train-global-batch", "TRAINRIG_GLOBAL_BATCH" },
	[FIGURE_MICRO_BATCH] = { "micro_batch", "train-micro-batch", "TRAINRIG_MICRO_BATCH" },
	[FIGURE_GRAD_ACCUM] = { "grad_accum", "train-grad-accum", "TRAINRIG_GRAD_ACCUM" },
	[FIGURE_LAYERS] = { "layers" },
	[FIGURE_HEADS] = { "heads" },
	[FIGURE_KV_HEADS] = { "kv_heads" },
	[FIGURE_SEQ] = { "seq" },
	[FIGURE_EXPERTS] = { "experts" },
	[FIGURE_MICROBATCH_GROUP] = { "microbatch_group" },
	[FIGURE_FFN] = { "ffn" },
	[FIGURE_DP_REPLICAS] = { "dp_replicas" },
	[FIGURE_SEQUENCE_PARALLEL] = { "sequence_parallel" },
	[FIGURE_UNEVEN_PP] = { "uneven_pp" },
	[FIGURE_PARAMS] = { "params" },
	[FIGURE_EXPERT_PARAMS] = { "expert_params" },
	[FIGURE_OUTPUT_PARAMS] = { "output_params" },
	[FIGURE_WEIGHTS] = { "weights", WORDS("bf16", "fp16", "fp32", "fp8", "int8", "int4") },
	[FIGURE_OPTIMIZER] = { "optimizer",
			       WORDS("adam", "adam8bit", "momentum", "stateless", "none") },
	[FIGURE_SHARD] = { "shard", WORDS("none", "zero1", "zero2", "zero3", "fsdp") },
	[FIGURE_REPLICAS] = { "replicas" },
	[FIGURE_OFFLOAD] = { "offload", WORDS("none", "optimizer", "all") },
};

void origin_spell(const struct origin *origin, const char *text, struct text *out)
{
	if (origin->kind == ORIGIN_JSON)
		text_printf(out, "\"%s\": %s", origin->key, text);
	else if (origin->kind == ORIGIN_YAML)
		text_printf(out, "%s: %s", origin->key, text);
	else if (origin->kind == ORIGIN_OPTION)
		text_printf(out, "--%s=%s", origin->key, text);
	else
		text_printf(out, "%s%c%s", origin->key ? origin->key : "",
			    origin->joined ? '=' : ' ', text);
}

struct quoted origin_spell_number(const struct origin *origin, uint64_t number)
{
	struct text spelled = { 0 };
	struct quoted out;

	snprintf(out.text, sizeof(out.text), "%" PRIu64, number);
	origin_spell(origin, out.text, &spelled);
	snprintf(out.text, sizeof(out.text), "%s", text_string(&spelled));
	text_free(&spelled);
	return out;
}

static int parse_switch(struct span value, void *member, struct error *error)
{
	bool on;

	if (parse_bool(value, &on, error) < 0)
		return -1;
	*(uint64_t *)member = on ? SWITCH_YES : SWITCH_NO;
	return 0;
}

static int parse_params(struct span value, void *member, struct error *error)
{
	if (parse_large_count(value, PARAMS_MAX, member) < 0)
		return error_set(error, "expected a count up to 1000T, such as 350M or 8.03B");
	return 0;
}

static int parse_word(enum figure figure, struct span value, void *member, struct error *error)
{
	const int choice = parse_choice(value, figure_table[figure].words, error);

	if (choice >= 0)
		*(uint64_t *)member = (uint64_t)choice + 1;
	return choice < 0 ? -1 : 0;
}

/* AdamW holds what Adam does, and FSDP2 what FSDP does. */
static int parse_optimizer(struct span value, void *member, struct error *error)
{
	if (span_is(value, "adamw") || span_is(value, "adamw8bit"))
		value = span_of(span_is(value, "adamw") ? "adam" : "adam8bit");
	return parse_word(FIGURE_OPTIMIZER, value, member, error);
}

static int parse_shard(struct span value, void *member, struct error *error)
{
	return parse_word(FIGURE_SHARD, span_is(value, "fsdp2") ? span_of("fsdp") : value, member,
			  error);
}

static struct field field_of(enum figure figure)
{
	const struct figure_row *row = &figure_table[figure];
	struct field field = {
		row->name, FIELD_NUMBER, figure * sizeof(uint64_t), sizeof(uint64_t), 1,
		COUNT_MAX, row->words
	};

	if (figure == FIGURE_OPTIMIZER || figure == FIGURE_SHARD) {
		field.type = FIELD_CUSTOM;
		field.parse = figure == FIGURE_SHARD ? parse_shard : parse_optimizer;
	} else if (row->words) {
		field.type = FIELD_WORD;
	} else if (FIGURE_BIT(figure) & (SWITCH_FIGURES | COUNT_FIGURES)) {
		field.type = FIELD_CUSTOM;
		field.parse = FIGURE_BIT(figure) & SWITCH_FIGURES ? parse_switch : parse_params;
	}
	return field;
}

int figures_parse(const char *list, figure_set allowed, uint64_t numbers[static FIGURE_COUNT],
		  struct error *error)
{
	struct field fields[FIGURE_COUNT + 1] = { 0 }, *field = fields;

	if (!list)
		return 0;
	FOR_EACH_FIGURE(figure, allowed)
		*field++ = field_of(figure);
	return keyval_parse(span_of(list), ',', fields, 0, numbers, error);
}

void figures_format(const uint64_t numbers[static FIGURE_COUNT], struct text *out)
{
	const char *separator = "";

	FOR_EACH_FIGURE(figure, ALL_FIGURES) {
		if (!numbers[figure])
			continue;
		text_printf(out, "%s%s=", separator, figure_table[figure].name);
		if (FIGURE_BIT(figure) & SWITCH_FIGURES)
			text_add(out, numbers[figure] == SWITCH_YES ? "yes" : "no");
		else if (figure_table[figure].words)
			text_add(out, figure_table[figure].words[numbers[figure] - 1]);
		else
			text_printf(out, "%" PRIu64, numbers[figure]);
		separator = ",";
	}
}

bool values_disagree(const struct value *declared, const struct value *actual)
{
	return declared->number && actual->number && declared->number != actual->number &&
	       actual->origin.kind != ORIGIN_ASSUMED;
}
