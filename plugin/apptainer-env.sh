# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Apptainer sources this inside a container, after the image's own environment and --env.
# It adds what trainrig gave the task, and replaces nothing that the container would have had.

# Apptainer 1.4 passes the host's variables on only later, in restore_env, and only those that are
# still unset. This prints the value that NAME would then have.
trainrig_final() (
	restore_env
	printf %s "${!1-}"
)

# A value travels with its special characters as %XX, since Apptainer may expand it as a shell would.
trainrig_carried() {
	local name=TRAINRIG_CARRY_$1 value
	value=${!name}
	value=${value//%24/'$'}
	value=${value//%60/'`'}
	value=${value//%5c/\\}
	printf %s "${value//%25/%}"
}

trainrig_add() {
	local name own
	for name in ${TRAINRIG_CARRY-}; do
		own=$(trainrig_final "$name")
		if [[ $name == PYTHONPATH ]]; then
			[[ :$own: == *:"$(trainrig_carried "$name")":* ]] ||
				export PYTHONPATH="$(trainrig_carried "$name")${own:+:$own}"
		elif [[ $name == PYTORCH_*ALLOC_CONF ]]; then
			[[ -n $trainrig_alloc ]] || export "$name=$(trainrig_carried "$name")"
		elif [[ -z $own ]]; then
			export "$name=$(trainrig_carried "$name")"
		fi
	done
}

if command -v restore_env >/dev/null; then
	# PyTorch reads only the first of these that is set, so any one of them is the whole setting.
	trainrig_alloc=$(trainrig_final PYTORCH_CUDA_ALLOC_CONF)$(trainrig_final PYTORCH_HIP_ALLOC_CONF)
	trainrig_alloc+=$(trainrig_final PYTORCH_ALLOC_CONF)$(trainrig_final PYTORCH_NPU_ALLOC_CONF)
	trainrig_add
fi
