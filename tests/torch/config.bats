# SPDX-License-Identifier: Apache-2.0
# --train-config, on files that transformers' own classes write.
bats_require_minimum_version 1.5.0
load ../common

setup_file() {
	python=$("${top:?}/contrib/setup/transformers")
	export python HF_HUB_OFFLINE=1 TRANSFORMERS_VERBOSITY=error
	cd "$BATS_FILE_TMPDIR" || return
	"$python" - <<-END
		import transformers as t
		def sizes(layers, heads, kv):
		    return dict(num_hidden_layers=layers, num_attention_heads=heads, num_key_value_heads=kv,
		                hidden_size=heads * 128)
		for name, config in dict(
		    llama=t.LlamaConfig(**sizes(126, 128, 8)),
		    mixtral=t.MixtralConfig(**sizes(56, 48, 8), num_local_experts=8),
		    qwen=t.Qwen3MoeConfig(**sizes(94, 64, 4), num_experts=128),
		    deepseek=t.DeepseekV3Config(**sizes(61, 128, 128), n_routed_experts=256),
		    gpt2=t.GPT2Config(n_layer=48, n_head=25, n_embd=1600),
		    falcon7=t.FalconConfig(num_hidden_layers=32, num_attention_heads=71),
		    falcon40=t.FalconConfig(num_hidden_layers=60, num_attention_heads=128, num_kv_heads=8,
		                            hidden_size=8192, new_decoder_architecture=True),
		    gemma=t.Gemma3Config(text_config=sizes(62, 32, 16)),
		    bamba=t.BambaConfig(**sizes(32, 32, 8)),
		    t5=t.T5Config(num_layers=24, num_heads=16),
		).items():
		    config.save_pretrained(name)
	END
}

# These sizes divide no figure, so each figure is named in a finding.
findings() {
	trainrig check --json --train-framework=megatron --train-world=1001 --train-tp=7 --train-pp=11 \
		--train-ep=13 "$@" | jq .findings
}

reads_as() { diff <(findings "--train-config=$BATS_FILE_TMPDIR/$1/config.json") <(findings "--train-model=$2"); }

@test "each family's file gives the findings of its figures typed out" {
	reads_as llama layers=126,heads=128,kv_heads=8
	reads_as mixtral layers=56,heads=48,kv_heads=8,experts=8
	reads_as qwen layers=94,heads=64,kv_heads=4,experts=128
	reads_as deepseek layers=61,heads=128,kv_heads=128,experts=256
	reads_as gpt2 layers=48,heads=25
	reads_as falcon7 layers=32,heads=71,kv_heads=1
	reads_as falcon40 layers=60,heads=128,kv_heads=8
	reads_as gemma layers=62,heads=32,kv_heads=16
	reads_as t5 heads=16
	grep -q Infinity "$BATS_FILE_TMPDIR/bamba/config.json"
	reads_as bamba layers=32,heads=32,kv_heads=8
}

@test "that comparison notices each figure" {
	for wrong in layers=57,heads=48,kv_heads=8,experts=8 layers=56,heads=40,kv_heads=8,experts=8 \
		layers=56,heads=48,kv_heads=4,experts=8 layers=56,heads=48,kv_heads=8,experts=16; do
		run -1 reads_as mixtral "$wrong"
		refute_output option.value
	done
}

@test "no class writes a file that is refused, or read otherwise than transformers reads it" {
	"$python" "$top/tests/torch/every_config.py" "$BATS_TEST_TMPDIR" "$TRAINRIG_BUILD/tests/tools/print_config"
}
