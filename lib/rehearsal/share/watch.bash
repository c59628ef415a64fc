# SPDX-License-Identifier: Apache-2.0
# Watches a job's bash in a rehearsal, from the script's first line and from BASH_ENV. It records
# the line that runs, and each place where a node might have answered otherwise.
#
# The job must not notice. So this works under set -e and set -u, starts no process, and never uses
# =~, which would overwrite the job's BASH_REMATCH.
# shellcheck disable=SC2016  # patterns look for a literal $

# __trainrig_event KIND FIELD TEXT [PATH]
__trainrig_event() {
	local text=${3:0:300} path=${4-}
	text=${text//%/%25} path=${path//%/%25}
	local line="$1"$'\t'"$2"$'\t'"text=\"${text//[[:cntrl:]]/ }\""
	[[ -z $path ]] || line+=$'\t'"path=\"${path//[[:cntrl:]]/ }\""
	if [[ $1 == at ]]; then
		builtin printf '%s\n' "$line" >|/run/rehearsal/live/line || :
	elif [[ $line != "${__trainrig_said-}" ]]; then
		__trainrig_said=$line
		builtin printf '%s\n' "$line"$'\t'"script_line=${TRAINRIG_REHEARSAL_LINE:-0}" \
			>>/run/rehearsal/live/events || :
	fi
}

__trainrig_guess() { __trainrig_event guess "guess=$1" "$2" "${3-}"; }

# The inside of conda, Lmod and the profiles fails and reads unset variables all the time.
__trainrig_is_library() {
	case $1 in
	/etc/* | /usr/* | */etc/profile* | */etc/conda/* | */bin/activate* | */bin/deactivate | */init/*sh | \
		*/lmod/* | */shims/* | */.pyenv/* | */.bash* | */.profile | /run/rehearsal/* | environment) return 0 ;;
	esac
	# Their functions count as the script's own if it has got them through eval.
	case " ${FUNCNAME[*]} " in
	*\ conda\ * | *\ __conda_* | *mamba\ * | *\ __mamba_* | *\ module\ * | *\ pyenv\ *) return 0 ;;
	esac
	return 1
}

# __trainrig_unset NAME REST: REST is what follows the name in the command.
__trainrig_unset() {
	case $1 in
	'' | [0-9]* | *PATH | LD_PRELOAD) ;;
	*SLURM* | *TMPDIR* | *SCRATCH* | *JOB* | PMI* | OMPI*) [[ -n ${!1+set} ]] || __trainrig_guess shell "\$$1 is unset here" ;;
	*) [[ -n ${!1+set} || $2 == [:=+-]* ]] || __trainrig_guess shell "\$$1 is unset here" ;;
	esac
}

# Looks at each expansion outside single quotes.
__trainrig_scan() {
	local __rest=$1 __quoted='' __plain __name __brace
	while __plain=${__rest%%[\$\'\"\\\`]*}; [[ $__plain != "$__rest" ]]; do
		__rest=${__rest:${#__plain}}
		case $__quoted$__rest in
		\"\"*) __quoted='' ;;
		\"\'*) ;;
		\'*\'*) __rest=${__rest#\'*\'} && continue ;;
		*)
			case $__rest in
			\"*) __quoted=\" ;;
			\\*) __rest=${__rest:1} ;;
			'$(('*) ;;
			'$('* | \`*) __trainrig_substitutes=$BASH_SUBSHELL ;;
			\$*)
				__brace=${__rest:1:1} __name=${__rest:1}
				[[ $__brace == '{' ]] && __name=${__name:1} || __brace=''
				__plain=${__name%%[!A-Za-z0-9_]*}
				[[ -n $__prints ]] || __trainrig_unset "$__plain" "${__brace:+${__name:${#__plain}:1}}"
				;;
			esac
			;;
		esac
		__rest=${__rest:1}
	done
}

# A test for a file that is absent here may find it on a node.
__trainrig_test() {
	local __path=${1#* -[defrswx] } __name
	__path=${__path%% *} __path=${__path//[\"\{\}]/}
	__name=${__path#\$} __name=${__name%%[!A-Za-z0-9_]*}
	[[ $__path != \$[A-Za-z_]* ]] || __path=${!__name-}${__path:${#__name}+1}
	[[ $__path != /* || -e $__path ]] || __trainrig_guess shell "$__path is not here" "$__path"
}

# A directory that the script has put on PATH, and that is absent here, may be on a node.
__trainrig_search() {
	local __rest=${PATH-}: __entry
	while [[ -n $__rest ]]; do
		__entry=${__rest%%:*} __rest=${__rest#*:}
		[[ $__entry != /* || :$__trainrig_path: == *:"$__entry":* || -e $__entry ]] ||
			__trainrig_guess files "$__entry is not here" "$__entry"
	done
	__trainrig_path=${PATH-}
}

# __trainrig_ended STATUSES: judges the command before this one.
__trainrig_ended() {
	local command=$__trainrig_command status=${1//141/0}
	[[ $status == *[1-9]* ]] || return 0
	case $command in
	'['* | '(('* | test\ * | let\ * | read\ * | for\ * | case\ * | false | return* | shift* | getopts\ * | grep\ *) ;;
	source\ * | .\ * | module\ * | ml\ * | conda\ * | mamba\ * | micromamba\ * | cd | cd\ * | pushd\ *)
		# A file that was read has the status of its last command, and a missing command has spoken.
		if [[ $status != 127 && (-z $__trainrig_entered || $command == *activate*) ]]; then
			__trainrig_event setup number=0 "$command"
		fi
		__trainrig_guess shell "'$command' failed"
		;;
	*) __trainrig_guess files "'$command' failed" ;;
	esac
}

# What these print is the same on a node, or they record a guess themselves.
__trainrig_is_faithful() {
	local program=${1%% *}
	[[ $program != *=* ]] || return 0
	program=${program//[\"\'\\]/}
	case ${program##*/} in
	scontrol | srun | hostname | nvidia-smi | python | python3 | conda | mamba | micromamba | pyenv | getent | git | \
		echo | printf | pwd | cd | cat | ls | head | tail | cut | tr | sed | awk | grep | wc | sort | uniq | paste | \
		dirname | basename | realpath | readlink | seq | expr | bc | date | shuf | mktemp | tee | jq | \
		which | command | whoami | id | true | : | '['*) return 0 ;;
	esac
	builtin declare -F -- "$program" >/dev/null
}

# __trainrig_step STATUSES FILE LINE LAST_ARGUMENT: runs before each command. Its last argument is
# there only so that $_ keeps its value.
__trainrig_step() {
	local __command=$BASH_COMMAND __depth=$((${#BASH_SOURCE[@]} + BASH_SUBSHELL)) __prints=''
	if __trainrig_is_library "$2"; then
		[[ $__trainrig_command != source\ * && $__trainrig_command != .\ * ]] || __trainrig_entered=yes
		return 0
	fi
	# On entering a function, and inside a trap, bash still names the command that led there.
	[[ $__command != "$__trainrig_command" || $3 == "${TRAINRIG_REHEARSAL_LINE-}" ]] || return 0
	if ((__depth <= __trainrig_depth)); then
		__trainrig_ended "$1"
	fi
	__trainrig_command=$__command __trainrig_depth=$__depth __trainrig_entered=''
	if [[ $2 == */slurm_script ]]; then
		export TRAINRIG_REHEARSAL_LINE=$3
		__trainrig_event at "script_line=$3" "${__command:0:80}"
	fi
	if [[ ${BASH_ENV-} != /run/rehearsal/share/watch.bash ]]; then
		export TRAINRIG_REHEARSAL_BASH_ENV=${BASH_ENV-} BASH_ENV=/run/rehearsal/share/watch.bash
	fi
	if [[ ${PWD-} != "$__trainrig_directory" ]]; then
		__trainrig_directory=${PWD-}
		__trainrig_guess files "the script works in ${PWD-}" "${PWD-}"
	fi
	[[ ${PATH-} == "$__trainrig_path" ]] || __trainrig_search
	if ((BASH_SUBSHELL > __trainrig_substitutes)); then
		__trainrig_is_faithful "$__command" || __trainrig_guess shell "'${__command%% *}' may print something else on a node"
	else
		__trainrig_substitutes=1000
	fi
	case $__command in
	*\ /proc/* | *\ /sys/* | case\ *[Hh][Oo][Ss][Tt][Nn]* | '['*[Hh][Oo][Ss][Tt][Nn]*)
		__trainrig_guess shell "'$__command' asks about this machine"
		;;
	'['*\ -[defrswx]\ * | test*\ -[defrswx]\ *) __trainrig_test "$__command" ;;
	echo*\>* | printf*\>*) ;;
	echo\ * | printf\ *) ((BASH_SUBSHELL)) || __prints=yes ;;
	esac
	__trainrig_scan "$__command"
}

command_not_found_handle() {
	builtin printf '%s: line %s: %s: command not found\n' "${BASH_SOURCE[1]-$0}" "${BASH_LINENO[0]}" "$1" >&2
	__trainrig_is_library "${BASH_SOURCE[1]-}" || __trainrig_event death death=program "$1: command not found" "$1"
	return 127
}

# This file has taken the place of the job's own BASH_ENV.
if [[ $0 != */slurm_script && -r ${TRAINRIG_REHEARSAL_BASH_ENV-} ]]; then
	# shellcheck source=/dev/null
	. "$TRAINRIG_REHEARSAL_BASH_ENV"
fi
if ! __trainrig_is_library "$0" || [[ -n ${BASH_EXECUTION_STRING-} ]]; then
	__trainrig_command='' __trainrig_entered='' __trainrig_depth=0 __trainrig_substitutes=1000 __trainrig_directory=''
	__trainrig_path=${PATH-}
	set -T
	trap '{ __trainrig_step "${PIPESTATUS[*]-}" "${BASH_SOURCE[0]-}" "$LINENO" "$_"; } 2>/dev/null' DEBUG
fi
