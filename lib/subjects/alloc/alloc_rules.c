/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/alloc/alloc.h"

/* clang-format off */
const struct rule alloc_rules[] = {
	[ALLOC_RULE_SYNTAX] = { "alloc.syntax", LEVEL_REFUSE,
		"Allocator settings are key:value pairs joined by commas. With '=' or ';' "
		"instead, PyTorch drops a setting, or 'import torch' aborts without naming the "
		"variable.",
		"Write key:value,key:value, with no quotes inside the value.",
		RULE_QUOTES_JOB },
	[ALLOC_RULE_KEY] = { "alloc.key", LEVEL_REFUSE,
		"A key within three edits of a known one is taken to be misspelt. PyTorch stops "
		"at an unknown key when it first allocates GPU memory.",
		"Correct it. If the key is real, set it in PYTORCH_CUDA_ALLOC_CONF, which only "
		"warns.",
		RULE_QUOTES_JOB },
	[ALLOC_RULE_VALUE] = { "alloc.value", LEVEL_REFUSE,
		"Each value has its key's type and lies in its range, or PyTorch stops when it "
		"first allocates GPU memory. Booleans are exactly True or False.",
		"Use a value from the range that the message gives.",
		RULE_QUOTES_JOB },
	[ALLOC_RULE_MISREAD] = { "alloc.misread", LEVEL_REFUSE,
		"PyTorch reads a number's leading digits and ignores the rest, so 32GB means 32 "
		"MiB. A negative size wraps round to a huge one.",
		"Write sizes as a plain count of MiB, and fractions as 0.8.",
		RULE_QUOTES_JOB },
	[ALLOC_RULE_SIZE] = { "alloc.size", LEVEL_REFUSE,
		"A string of allocator settings has at most 4096 bytes.",
		"Name each key once." },
	[ALLOC_RULE_FORM] = { "alloc.form", LEVEL_WARN,
		"PyTorch reads this spelling as it was meant, but by luck or only in some "
		"versions. Whatever trainrig exports has the plain spelling.",
		"Write the string that the message gives.",
		RULE_QUOTES_JOB },
	[ALLOC_RULE_UNKNOWN] = { "alloc.unknown", LEVEL_WARN,
		"trainrig doesn't know this key, or only some builds of PyTorch do. It is passed "
		"on, and a PyTorch that lacks it stops when it first allocates GPU memory.",
		"Check the name against the manual of the job's PyTorch.",
		RULE_IS_GUESS | RULE_QUOTES_JOB },
	[ALLOC_RULE_VERSION] = { "alloc.version", LEVEL_NOTE,
		"PyTorch stops at a key that is newer than itself, and trainrig can't see which "
		"version a job will run.",
		"Check torch.__version__." },
	[ALLOC_RULE_USELESS] = { "alloc.useless", LEVEL_WARN,
		"PyTorch accepts this setting, but it does nothing, or less than it says, beside "
		"the others: split sizes under backend:cudaMallocAsync, for one.",
		"Drop one of the settings, or change it as the message says." },
	[ALLOC_RULE_HIDDEN] = { "alloc.hidden", LEVEL_WARN,
		"PyTorch reads only the first that is set, even to nothing, of "
		"PYTORCH_CUDA_ALLOC_CONF, PYTORCH_HIP_ALLOC_CONF and PYTORCH_ALLOC_CONF.",
		"Put all settings in one variable and unset the others, or use --train-alloc.",
		RULE_QUOTES_JOB },
	[ALLOC_RULE_LOCKED] = { "alloc.locked", LEVEL_WARN,
		"The policy's alloc_locked replaces a user's value for the same key, and removes "
		"one that PyTorch would refuse beside it.",
		"Drop the setting, or ask the site's administrators." },
	[ALLOC_RULE_CONFLICT] = { "alloc.conflict", LEVEL_WARN,
		"A split size may not be under large_segment_size_mb. Where --train-alloc gives "
		"one and an inherited variable the other, the variable's is left out.",
		"Give both keys in --train-alloc." },
	[ALLOC_RULE_UNAPPLIED] = { "alloc.unapplied", LEVEL_WARN,
		"trainrig never rewrites an inherited variable that has a fault, so it can't add "
		"--train-alloc or the site's settings to it. Nor does it add them beside "
		"PYTORCH_NPU_ALLOC_CONF, which torch_npu takes only alone.",
		"Correct the variable, or unset it." },
	{ 0 },
};
/* clang-format on */
