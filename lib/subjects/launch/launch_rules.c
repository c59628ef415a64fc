/* SPDX-License-Identifier: Apache-2.0 */
/* What each rule about a job's script is for. */
#include "subjects/launch/rules.h"

/* clang-format off */
const struct rule launch_rules[] = {
	[RULE_LAUNCHER] = { "script.launcher", LEVEL_REFUSE,
		"torchrun, accelerate launch and deepspeed start a node's ranks themselves. "
		"Started once per GPU, each starts a full set, and the copies fight over the GPUs "
		"and the rendezvous port.",
		"Give the step one task per node, or drop the launcher and let srun start the "
		"ranks.",
		RULE_OF_SCRIPT },
	[RULE_NODES] = { "script.nodes", LEVEL_REFUSE,
		"A launcher waits until as many nodes have joined as it was told to expect. If "
		"the step starts fewer, the job idles until a time-out.",
		"Take the node count from $SLURM_NNODES, and start the launcher with srun so that "
		"it runs on every node.",
		RULE_OF_SCRIPT },
	[RULE_PROCESSES] = { "script.processes", LEVEL_REFUSE,
		"Each rank takes the GPU of its local rank. A rank beyond the last GPU stops with "
		"'invalid device ordinal'.",
		"Start no more ranks on a node than the step has GPUs there, or ask for more "
		"GPUs.",
		RULE_OF_SCRIPT },
	[RULE_NODE_RANK] = { "script.node_rank", LEVEL_REFUSE,
		"With a static rendezvous every node needs a rank of its own. The batch shell "
		"expands $SLURM_NODEID once, to 0, before srun starts, so every node claims that "
		"rank and the others never arrive.",
		"Let each task expand it, as in srun bash -c 'torchrun --node_rank=$SLURM_NODEID "
		"...', or use --rdzv_backend=c10d.",
		RULE_OF_SCRIPT },
	[RULE_TASKS] = { "script.tasks", LEVEL_WARN,
		"Under srun, Lightning starts no processes: it needs one task for each of "
		"trainer.devices, on trainer.num_nodes nodes, and every task must see all of the "
		"node's GPUs. Otherwise it stops, or trains on fewer GPUs without a word.",
		"Set --ntasks-per-node to trainer.devices, and ask for GPUs by node, not by task." },
	[RULE_LIMIT] = { "script.limit", LEVEL_NOTE,
		"The reader stops past 4 MiB of script, 64 levels of nesting, 1 MiB of expanded "
		"variables, 64 files, 16 levels of scripts, 16 MiB of YAML aliases "
		"or 2000 launches. What follows is not judged.",
		"None is needed. To have the layout judged, declare it with --train-* options." },
	[RULE_UNREAD] = { "script.unread", LEVEL_NOTE,
		"The reader follows sh and bash. A script in another language is not judged.",
		"Declare the layout with --train-* options to have it judged." },
	[RULE_MASTER] = { "script.master", LEVEL_REFUSE,
		"Every node connects to the master's address. If that is a loopback address, each"
		" node calls itself, and the job idles until a time-out. A list of nodes is no address.",
		"Use the job's first node: $(scontrol show hostnames | head -1).",
		RULE_OF_SCRIPT },
	[RULE_STANDALONE] = { "script.standalone", LEVEL_WARN,
		"A launcher for one node that srun starts on several gives separate runs of the "
		"same training, which overwrite each other's files.",
		"Give the launcher the node count and a rendezvous, or ask for one node." },
	[RULE_DEVICES] = { "script.devices", LEVEL_WARN,
		"A job's GPUs are numbered from 0. A higher id is no GPU, or another job's.",
		"Leave CUDA_VISIBLE_DEVICES to Slurm, or use ids below the job's count." },
	[RULE_OPTION] = { "script.option", LEVEL_WARN,
		"A launcher stops at an option that it lacks. This only warns, since a newer "
		"release may have it.",
		"Correct the option, or move it after the program if it is the program's." },
	[RULE_DEEPSPEED] = { "script.deepspeed", LEVEL_REFUSE,
		"Hugging Face's Trainer stops if its batch or precision differs from its "
		"DeepSpeed file's, and DeepSpeed stops if both fp16 and bf16 are enabled.",
		"Write 'auto' in the file, and let the flags decide.",
		RULE_OF_SCRIPT },
	[RULE_GENERATIONS] = { "script.generations", LEVEL_REFUSE,
		"GRPO needs whole groups of generations in each step. verl needs its prompts to "
		"fill a mini-batch, and their rollouts to divide among the GPUs.",
		"Change the number of generations, the batch or the ranks.",
		RULE_OF_SCRIPT },
	[RULE_PYTORCH] = { "script.pytorch", LEVEL_WARN,
		"The PyTorch of the job's environment must have been built for its GPUs, and must"
		" know each key of PYTORCH_CUDA_ALLOC_CONF.",
		"Install another build, or drop the key." },
	[RULE_SYNTAX] = { "script.syntax", LEVEL_WARN,
		"The shell stops at a command that it cannot parse.",
		"Run bash -n on the file." },
	[RULE_CONTINUATION] = { "script.continuation", LEVEL_WARN,
		"A blank or a comment after a backslash, or a missing backslash, ends a command "
		"early. It runs without the options that follow.",
		"End each line but the last with a backslash alone." },
	[RULE_DIRECTIVE] = { "script.directive", LEVEL_WARN,
		"sbatch reads #SBATCH lines only up to the script's first command.",
		"Move the line up." },
	[RULE_LINE_ENDS] = { "script.line_ends", LEVEL_WARN,
		"The shell takes a carriage return for part of the line, so commands, paths and "
		"values all gain one.",
		"Convert the file with dos2unix." },
	[RULE_MISSPELT] = { "script.variable", LEVEL_WARN,
		"A variable that nothing sets expands to nothing, or under set -u ends the script. "
		"An assignment with blanks around its = is run as a command.",
		"Use the name that the message offers, or set the variable." },
	[RULE_MISSING] = { "script.missing", LEVEL_WARN,
		"A program, image, config, sourced file or directory under the submit directory must "
		"exist when the job starts. Before Slurm 23.02, so must the log's directory. Elsewhere, "
		"a program is reported only if its name is one keystroke from a file's that is here.",
		"Correct the path, or make the file before the job starts." },
	[RULE_BROKEN_FILE] = { "script.config", LEVEL_WARN,
		"A launcher or trainer stops at a JSON or YAML file that it cannot parse.",
		"Correct the line that the message names." },
	[RULE_PYTHONPATH] = { "script.pythonpath", LEVEL_WARN,
		"--train-profile reaches Python through PYTHONPATH. A script that replaces the "
		"variable gets no trace.",
		"Keep the old value: PYTHONPATH=src:$PYTHONPATH." },
	[RULE_REJECTED] = { "script.rejected", LEVEL_REFUSE,
		"sbatch does not take a script that has DOS line breaks or NUL bytes.",
		"Save the script as UTF-8 with Unix line breaks." },
	[RULE_ARGUMENTS] = { "script.arguments", LEVEL_WARN,
		"A launcher or trainer stops, or waits for ever, if its options contradict each "
		"other or lack one that they need. This only warns, since releases differ.",
		"Change the option that the message names." },
	[RULE_NOT_EXECUTABLE] = { "script.executable", LEVEL_WARN,
		"The shell and srun can't start a file that has no execute permission.",
		"Run chmod +x on the file, or start it with bash." },
	[RULE_EXIT] = { "script.exit", LEVEL_WARN,
		"With the job's own arguments and variables, the script is sure to reach an exit "
		"with an error before it starts any work.",
		"Give the script what its test asks for." },
	[RULE_ARRAY] = { "script.array", LEVEL_WARN,
		"A bash array counts from 0. A task whose index is past its end gets an empty value.",
		"Make --array match the list." },
	[RULE_NO_WAIT] = { "script.background", LEVEL_WARN,
		"A job ends when its script does, and Slurm then kills what runs in the background.",
		"End the script with wait." },
	[RULE_LATE_TRAP] = { "script.trap", LEVEL_WARN,
		"--signal=B: signals the batch shell alone, and bash runs a trap only once its "
		"foreground command has ended. That is too late to save anything.",
		"Start the work with &, and then wait for it." },
	[RULE_IDLE_NODES] = { "advice.idle_nodes", LEVEL_WARN,
		"The job's only launch runs on its first node, so the others stay idle.",
		"Start the launcher with srun, or ask for one node." },
	[RULE_IDLE_GPUS] = { "advice.idle_gpus", LEVEL_WARN,
		"The job's only launch starts fewer ranks than it has GPUs. accelerate's "
		"num_processes counts the ranks of all nodes together.",
		"Start a rank for each GPU, or ask for fewer." },
	[RULE_IDLE_TASKS] = { "advice.idle_tasks", LEVEL_WARN,
		"The job asks for a task for each GPU, but only srun starts those tasks. Without it "
		"there is one process, which may or may not start others.",
		"Start the program with srun, or ask for one task." },
	[RULE_TIME_LIMIT] = { "advice.time_limit", LEVEL_WARN,
		"A GPU job with a limit of a few seconds was probably meant to have minutes.",
		"Write --time as HOURS:MINUTES:SECONDS." },
	{ 0 },
};
/* clang-format on */
