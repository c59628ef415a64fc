/* SPDX-License-Identifier: Apache-2.0 */
/* NeMo's overrides, as NeMo 1's Hydra configs and NeMo 2's nemo/collections/llm/api.py take them.
 */
#include "readers/programs/program.h"

const struct key nemo_keys[] = {
	{ "trainer.num_nodes", MEANS_NODES, KEY_IDENTIFIES },
	{ "trainer.devices", MEANS_DEVICES, KEY_IDENTIFIES },
	{ "trainer.strategy.tensor_model_parallel_size", FIGURE_TP, KEY_IDENTIFIES },
	{ "trainer.strategy.pipeline_model_parallel_size", FIGURE_PP, KEY_IDENTIFIES },
	{ "trainer.strategy.context_parallel_size", FIGURE_CP, KEY_IDENTIFIES },
	{ "trainer.strategy.expert_model_parallel_size", FIGURE_EP, KEY_IDENTIFIES },
	{ "trainer.strategy.expert_tensor_parallel_size", FIGURE_ETP },
	{ "trainer.strategy.virtual_pipeline_model_parallel_size", FIGURE_VPP },
	{ "model.global_batch_size", FIGURE_GLOBAL_BATCH },
	{ "model.micro_batch_size", FIGURE_MICRO_BATCH },
	{ "data.global_batch_size", FIGURE_GLOBAL_BATCH },
	{ "data.micro_batch_size", FIGURE_MICRO_BATCH },
	{ "model.tensor_model_parallel_size", FIGURE_TP, KEY_IDENTIFIES },
	{ "model.pipeline_model_parallel_size", FIGURE_PP, KEY_IDENTIFIES },
	{ "model.context_parallel_size", FIGURE_CP, KEY_IDENTIFIES },
	{ "model.expert_model_parallel_size", FIGURE_EP, KEY_IDENTIFIES },
	{ "model.expert_tensor_parallel_size", FIGURE_ETP },
	{ "model.virtual_pipeline_model_parallel_size", FIGURE_VPP },
	{ "model.num_attention_heads", FIGURE_HEADS },
	{ "model.num_query_groups", FIGURE_KV_HEADS },
	{ "model.num_moe_experts", FIGURE_EXPERTS },
	{ "model.seq_length", FIGURE_SEQ },
	{ "model.encoder_seq_length", FIGURE_SEQ },
	{ 0 },
};

const struct program nemo_program = {
	"nemo",
	ROLE_TRAINER,
	.keys = nemo_keys,
	.rules = FRAMEWORK_NEMO,
	.takes_overrides = true,
	.read = trainer_read_configured,
};
