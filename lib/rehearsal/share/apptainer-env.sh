# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# In a rehearsal, Apptainer sources this inside the container. It passes the host's variables on
# only later, in restore_env, so the path that Python would get has to be asked for.
trainrig_path=$(
	if command -v restore_env >/dev/null; then restore_env; fi
	printf %s "${PYTHONPATH-}"
)
export PYTHONPATH="/run/rehearsal/site${trainrig_path:+:$trainrig_path}"
