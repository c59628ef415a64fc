/* SPDX-License-Identifier: Apache-2.0 */
/* Megatron-Bridge's overrides, from megatron/bridge/training/config.py at commit 067f987. */
#include "readers/programs/program.h"

static const struct key keys[] = {
	{ "train.global_batch_size", FIGURE_GLOBAL_BATCH, KEY_IDENTIFIES },
	{ "train.micro_batch_size", FIGURE_MICRO_BATCH },
	{ "train.train_iters", MEANS_TRAINS, KEY_IDENTIFIES },
	{ "train.decrease_batch_size_if_needed", MEANS_LOOSE_BATCH, KEY_SWITCH },
	{ 0 },
};

/* It names a model's sizes as NeMo does, so those alone identify NeMo, whose row comes later. */
const struct program megatron_bridge_program = {
	"megatron-bridge",
	ROLE_TRAINER,
	.keys = keys,
	.rules = FRAMEWORK_MEGATRON_BRIDGE,
	.borrowed_keys = nemo_keys,
	.takes_overrides = true,
	.read = trainer_read_configured,
};
