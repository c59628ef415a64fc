/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/explanations.h"

#include "base/util.h"

/* clang-format off */
static const struct explanation explanations[] = {
	{ "script.launcher",
	  "torchrun, accelerate launch and deepspeed start a node's ranks themselves. Started "
	  "once per GPU, each starts a full set, and the copies fight over the GPUs and the "
	  "rendezvous port.",
	  "Give the step one task per node, or drop the launcher and let srun start the ranks." },
	{ "script.nodes",
	  "A launcher waits until as many nodes have joined as it was told to expect. If the "
	  "step starts fewer, the job idles until a time-out.",
	  "Take the node count from $SLURM_NNODES, and start the launcher with srun so that it "
	  "runs on every node." },
	{ "script.processes",
	  "Each rank takes the GPU of its local rank. A rank beyond the last GPU stops with "
	  "'invalid device ordinal'.",
	  "Start no more ranks on a node than the step has GPUs there, or ask for more GPUs." },
	{ "script.node_rank",
	  "With a static rendezvous every node needs a rank of its own. The batch shell expands "
	  "$SLURM_NODEID once, to 0, before srun starts, so every node claims that rank and the "
	  "others never arrive.",
	  "Let each task expand it, as in srun bash -c 'torchrun --node_rank=$SLURM_NODEID "
	  "...', or use --rdzv_backend=c10d." },
	{ "script.tasks",
	  "Under srun, Lightning starts no processes: it needs one task for each of "
	  "trainer.devices, on trainer.num_nodes nodes, and every task must see all of the "
	  "node's GPUs. Otherwise it stops, or trains on fewer GPUs without a word.",
	  "Set --ntasks-per-node to trainer.devices, and ask for GPUs by node, not by task." },
	{ "script.limit",
	  "The reader stops past 4 MiB of script, 64 levels of nesting, 1 MiB of expanded "
	  "variables, 64 files, 16 levels of scripts, 16 MiB of YAML aliases or 2000 launches. "
	  "What follows is not judged.",
	  "None is needed. To have the layout judged, declare it with --train-* options." },
	{ "script.unread",
	  "The reader follows sh and bash. A script in another language is not judged.",
	  "Declare the layout with --train-* options to have it judged." },
	{ "script.master",
	  "Every node connects to the master's address. If that is a loopback address, each "
	  "node calls itself, and the job idles until a time-out. A list of nodes is no "
	  "address.",
	  "Use the job's first node: $(scontrol show hostnames | head -1)." },
	{ "script.standalone",
	  "A launcher for one node that srun starts on several gives separate runs of the same "
	  "training, which overwrite each other's files.",
	  "Give the launcher the node count and a rendezvous, or ask for one node." },
	{ "script.devices",
	  "A job's GPUs are numbered from 0. A higher id is no GPU, or another job's.",
	  "Leave CUDA_VISIBLE_DEVICES to Slurm, or use ids below the job's count." },
	{ "script.option",
	  "A launcher stops at an option that it lacks. This only warns, since a newer release "
	  "may have it.",
	  "Correct the option, or move it after the program if it is the program's." },
	{ "script.deepspeed",
	  "Hugging Face's Trainer stops if its batch or precision differs from its DeepSpeed "
	  "file's, and DeepSpeed stops if both fp16 and bf16 are enabled.",
	  "Write 'auto' in the file, and let the flags decide." },
	{ "script.generations",
	  "GRPO needs whole groups of generations in each step. verl needs its prompts to fill "
	  "a mini-batch, and their rollouts to divide among the GPUs.",
	  "Change the number of generations, the batch or the ranks." },
	{ "script.pytorch",
	  "The PyTorch of the job's environment must have been built for its GPUs, and must "
	  "know each key of PYTORCH_CUDA_ALLOC_CONF.",
	  "Install another build, or drop the key." },
	{ "script.syntax",
	  "The shell stops at a command that it cannot parse.",
	  "Run bash -n on the file." },
	{ "script.continuation",
	  "A blank or a comment after a backslash, or a missing backslash, ends a command "
	  "early. It runs without the options that follow.",
	  "End each line but the last with a backslash alone." },
	{ "script.directive",
	  "sbatch reads #SBATCH lines only up to the script's first command.",
	  "Move the line up." },
	{ "script.line_ends",
	  "The shell takes a carriage return for part of the line, so commands, paths and "
	  "values all gain one.",
	  "Convert the file with dos2unix." },
	{ "script.variable",
	  "A variable that nothing sets expands to nothing, or under set -u ends the script. An "
	  "assignment with blanks around its = is run as a command.",
	  "Use the name that the message offers, or set the variable." },
	{ "script.missing",
	  "A program, image, config, sourced file or directory under the submit directory must "
	  "exist when the job starts. Before Slurm 23.02, so must the log's directory. "
	  "Elsewhere, a program is reported only if its name is one keystroke from a file's "
	  "that is here.",
	  "Correct the path, or make the file before the job starts." },
	{ "script.config",
	  "A launcher or trainer stops at a JSON or YAML file that it cannot parse.",
	  "Correct the line that the message names." },
	{ "script.pythonpath",
	  "--train-profile reaches Python through PYTHONPATH. A script that replaces the "
	  "variable gets no trace.",
	  "Keep the old value: PYTHONPATH=src:$PYTHONPATH." },
	{ "script.rejected",
	  "sbatch does not take a script that has DOS line breaks or NUL bytes.",
	  "Save the script as UTF-8 with Unix line breaks." },
	{ "script.arguments",
	  "A launcher or trainer stops, or waits for ever, if its options contradict each other "
	  "or lack one that they need. This only warns, since releases differ.",
	  "Change the option that the message names." },
	{ "script.executable",
	  "The shell and srun can't start a file that has no execute permission.",
	  "Run chmod +x on the file, or start it with bash." },
	{ "script.exit",
	  "With the job's own arguments and variables, the script is sure to reach an exit with "
	  "an error before it starts any work.",
	  "Give the script what its test asks for." },
	{ "script.array",
	  "A bash array counts from 0. A task whose index is past its end gets an empty value.",
	  "Make --array match the list." },
	{ "script.background",
	  "A job ends when its script does, and Slurm then kills what runs in the background.",
	  "End the script with wait." },
	{ "script.trap",
	  "--signal=B: signals the batch shell alone, and bash runs a trap only once its "
	  "foreground command has ended. That is too late to save anything.",
	  "Start the work with &, and then wait for it." },
	{ "advice.idle_nodes",
	  "The job's only launch runs on its first node, so the others stay idle.",
	  "Start the launcher with srun, or ask for one node." },
	{ "advice.idle_gpus",
	  "The job's only launch starts fewer ranks than it has GPUs. accelerate's "
	  "num_processes counts the ranks of all nodes together.",
	  "Start a rank for each GPU, or ask for fewer." },
	{ "advice.idle_tasks",
	  "The job asks for a task for each GPU, but only srun starts those tasks. Without it "
	  "there is one process, which may or may not start others.",
	  "Start the program with srun, or ask for one task." },
	{ "advice.time_limit",
	  "A GPU job with a limit of a few seconds was probably meant to have minutes.",
	  "Write --time as HOURS:MINUTES:SECONDS." },
	{ "model.heads",
	  "Tensor parallelism gives each rank a whole number of attention heads, so tp must "
	  "divide heads.",
	  "Choose a tp that divides the heads, and use pp or cp for the rest." },
	{ "model.kv_heads",
	  "tp must divide the key-value heads. Frameworks that can replicate them also take a "
	  "tp that is a multiple of them.",
	  "Choose a tp that divides kv_heads. Megatron replicates them from 0.16." },
	{ "model.seq",
	  "Context parallelism balances causal attention by giving each rank two pieces of the "
	  "sequence, so 2 x cp must divide seq.",
	  "Change cp, or pad the sequence length." },
	{ "model.sequence_parallel",
	  "Sequence parallelism splits each rank's seq / cp tokens among the tp ranks. An "
	  "uneven split fails in the first forward pass.",
	  "Pad the sequence length, change tp or cp, or switch sequence parallelism off." },
	{ "pipeline.interleave",
	  "Virtual stages interleave the stages of a pipeline, so vpp above 1 needs pp above 1.",
	  "Drop --train-vpp, or raise pp." },
	{ "model.layers",
	  "By default Megatron gives every stage, virtual ones included, the same number of "
	  "layers, so pp x vpp must divide layers.",
	  "If the job sets an uneven split (first or last stage sizes, a pipeline layout, or "
	  "the embedding and loss counted as layers), add uneven_pp=yes to --train-model." },
	{ "model.stages",
	  "A pipeline with more stages than layers leaves ranks with no layer to run.",
	  "Lower pp or vpp. If some stages hold only the embedding or the loss, add "
	  "uneven_pp=yes to --train-model." },
	{ "expert.count",
	  "Each expert-parallel rank holds the same number of experts, so ep must divide "
	  "experts. nanotron cannot start with any ep above 1.",
	  "Choose an ep that divides the experts." },
	{ "expert.sequence_parallel",
	  "Megatron stops in the first forward pass of a model with experts if tp is above 1 "
	  "and sequence parallelism is off. Only a stated sequence_parallel=no breaks this "
	  "rule.",
	  "Switch sequence parallelism on, or use tp 1." },
	{ "layout.world",
	  "Each model replica takes tp x pp x cp ranks, so the world must hold a whole number "
	  "of replicas. vLLM may leave GPUs unused, but needs room for one.",
	  "Take one of the offered fixes. If not every GPU trains, give the ranks that do with "
	  "--train-world." },
	{ "expert.world",
	  "Expert layers regroup the same ranks as etp x ep x pp, which must divide the world. "
	  "Megatron-LM's etp defaults to tp; elsewhere it is taken as 1.",
	  "Lower ep, or give the job's real expert-tensor size with --train-etp." },
	{ "layout.dp",
	  "The data-parallel size is world / (tp x pp x cp). A job that expects another would "
	  "stop, or train with another batch than intended.",
	  "Correct --train-dp or the resources. Without --train-dp it is derived." },
	{ "batch.divisible",
	  "Every replica takes the same whole number of micro-batches in a step, so micro-batch "
	  "x dp must divide the global batch.",
	  "Take one of the offered fixes: another global batch, micro-batch or node count." },
	{ "batch.product",
	  "When all three are given, the global batch must equal micro-batch x accumulation "
	  "steps x dp.",
	  "Give only two of the three: the third is derived and exported." },
	{ "pipeline.microbatches",
	  "An interleaved schedule runs microbatches in groups, of pp unless microbatch_group "
	  "says otherwise, and a last group can't be smaller than pp. nanotron's schedule needs "
	  "at least pp - 1 microbatches. Both fail only in the first training step.",
	  "Change the batch, or give the job's group size as microbatch_group in --train-model." },
	{ "advice.tp_spans_nodes",
	  "Tensor parallelism communicates in every layer, and between nodes that is usually "
	  "far slower than inside one.",
	  "Choose a tp that divides the GPUs of a node. Where NVLink joins several nodes, the "
	  "site can ignore this rule." },
	{ "advice.pipeline_idle",
	  "With m microbatches, stages idle for (pp - 1) / (m x vpp + pp - 1) of a step while "
	  "the pipeline fills and empties. This warns above one half.",
	  "Raise the global batch or vpp, or lower the micro-batch, pp or the node count." },
	{ "layout.gpus",
	  "Each rank of a GPU job needs a GPU, so --train-world cannot exceed the job's GPUs.",
	  "Ask for more GPUs, or lower --train-world." },
	{ "layout.range",
	  "Slurm may give a job any node count in its range. If that count does not fit the "
	  "layout, the job fails when it starts.",
	  "Ask for one of the node counts that fit." },
	{ "layout.unchecked",
	  "Even on the node, the job's GPUs could not be counted, so the rules that need the "
	  "world did not run and the figures that follow from it are not exported.",
	  "Ask for GPUs by number, or give --train-world." },
	{ "script.disagrees",
	  "A --train-* option and the training command give different values for one figure. "
	  "The trainer follows its command, so the options describe some other job.",
	  "Type the number once: pass $TRAINRIG_TP and its like to the trainer." },
	{ "memory.floor",
	  "At each update, some GPU holds its share of the weights, the gradients and the "
	  "optimizer's state. If that alone is more than the GPU's memory, the job runs out of "
	  "memory whatever its batch. Activations come on top, so a job that passes may not "
	  "fit. Without --train-memory, a floor that is read from a script only warns.",
	  "Take one of the offered fixes: more GPUs, sharding or parallelism. If the job trains "
	  "adapters, quantizes or offloads, say so in --train-memory." },
	{ "memory.host",
	  "An offloaded optimizer keeps its state in the nodes' own memory. Where Slurm "
	  "enforces --mem, a job that asks for less than a node's share is killed.",
	  "Raise --mem, or ask for more nodes. If the state goes to NVMe, nothing is wrong." },
	{ "memory.unchecked",
	  "The job gives --train-memory, but its model's parameters could not be counted, so it "
	  "has no floor.",
	  "Add params to --train-model, or name a config.json of a known model_type in "
	  "--train-config." },
	{ "option.value",
	  "A --train-* value must be well formed, at most 4096 bytes long and free of control "
	  "characters.",
	  "Correct the value. Neither --train-ignore nor the site can lift this rule." },
	{ "layout.components",
	  "The components of a heterogeneous job share one environment, so their tasks get one "
	  "set of --train-* options. That is the first component's under sbatch, and the last "
	  "one's under srun and salloc.",
	  "Give the options once, on the first component, or on the srun that trains." },
	{ "config.missing",
	  "A --train-config file is read once, at submit. If it is missing then, or can't be "
	  "read in time, its figures are not checked.",
	  "Correct the path. If the job writes the file itself, give its figures as options." },
	{ "config.invalid",
	  "A --train-config file must be a regular file of JSON or YAML, with whole numbers for "
	  "its figures. One that is too large for trainrig, or in a form that a trainer may "
	  "read, such as Hjson or TOML, only warns.",
	  "Correct the file, or leave it out and give its figures as options." },
	{ "config.unused",
	  "Nothing is checked against a --train-config file in which trainrig finds no figure "
	  "that it knows.",
	  "Name a Hugging Face config.json, or a DeepSpeed file whose batch figures are not all "
	  "'auto'." },
	{ "policy.require_layout",
	  "The site requires every GPU job to declare its layout.",
	  "Give a parallel size, --train-world or a batch figure. For plain data parallelism, "
	  "--train-tp=1 is enough." },
	{ "policy.ignore",
	  "--train-ignore has no effect where the site sets allow_ignore = no.",
	  "Fix what was refused, or ask the site's admins." },
	{ "policy.unreadable",
	  "The site's policy file can't be used. Until it is fixed, trainrig uses its default "
	  "settings and only warns.",
	  "Tell the site's admins. 'trainrig doctor' shows the cause." },
	{ "rehearse.failed",
	  "In a rehearsal the job died of something that a node would find too: a flag, a key, "
	  "a module or a file that isn't there, or one of the program's own checks.",
	  "Mend what the message names. 'trainrig rehearse --verbose' shows the traceback." },
	{ "rehearse.unsure",
	  "In a rehearsal the job died, but perhaps only because a login node is no compute "
	  "node. The message ends with the doubt.",
	  "Read the error. If a node has what is missing here, submit the job as it is." },
	{ "rehearse.command",
	  "In a rehearsal a source, module, conda or cd failed, or a command was not found, and "
	  "the script went on. What follows may then run in the wrong environment.",
	  "Correct the name or the path, unless only the nodes have it." },
	{ "rehearse.stopped",
	  "A rehearsal has no network and no other node, and its time, memory and writes are "
	  "limited. It says nothing of what the job does after it was stopped.",
	  "Nothing, or give 'trainrig rehearse' a longer --timeout." },
	{ "alloc.syntax",
	  "Allocator settings are key:value pairs joined by commas. With '=' or ';' instead, "
	  "PyTorch drops a setting, or 'import torch' aborts without naming the variable.",
	  "Write key:value,key:value, with no quotes inside the value." },
	{ "alloc.key",
	  "A key within three edits of a known one is taken to be misspelt. PyTorch stops at an "
	  "unknown key when it first allocates GPU memory.",
	  "Correct it. If the key is real, set it in PYTORCH_CUDA_ALLOC_CONF, which only warns." },
	{ "alloc.value",
	  "Each value has its key's type and lies in its range, or PyTorch stops when it first "
	  "allocates GPU memory. Booleans are exactly True or False.",
	  "Use a value from the range that the message gives." },
	{ "alloc.misread",
	  "PyTorch reads a number's leading digits and ignores the rest, so 32GB means 32 MiB. "
	  "A negative size wraps round to a huge one.",
	  "Write sizes as a plain count of MiB, and fractions as 0.8." },
	{ "alloc.size",
	  "A string of allocator settings has at most 4096 bytes.",
	  "Name each key once." },
	{ "alloc.form",
	  "PyTorch reads this spelling as it was meant, but by luck or only in some versions. "
	  "Whatever trainrig exports has the plain spelling.",
	  "Write the string that the message gives." },
	{ "alloc.unknown",
	  "trainrig doesn't know this key, or only some builds of PyTorch do. It is passed on, "
	  "and a PyTorch that lacks it stops when it first allocates GPU memory.",
	  "Check the name against the manual of the job's PyTorch." },
	{ "alloc.version",
	  "PyTorch stops at a key that is newer than itself, and trainrig can't see which "
	  "version a job will run.",
	  "Check torch.__version__." },
	{ "alloc.useless",
	  "PyTorch accepts this setting, but it does nothing, or less than it says, beside the "
	  "others: split sizes under backend:cudaMallocAsync, for one.",
	  "Drop one of the settings, or change it as the message says." },
	{ "alloc.hidden",
	  "PyTorch reads only the first that is set, even to nothing, of "
	  "PYTORCH_CUDA_ALLOC_CONF, PYTORCH_HIP_ALLOC_CONF and PYTORCH_ALLOC_CONF.",
	  "Put all settings in one variable and unset the others, or use --train-alloc." },
	{ "alloc.locked",
	  "The policy's alloc_locked replaces a user's value for the same key, and removes one "
	  "that PyTorch would refuse beside it.",
	  "Drop the setting, or ask the site's administrators." },
	{ "alloc.conflict",
	  "A split size may not be under large_segment_size_mb. Where --train-alloc gives one "
	  "and an inherited variable the other, the variable's is left out.",
	  "Give both keys in --train-alloc." },
	{ "alloc.unapplied",
	  "trainrig never rewrites an inherited variable that has a fault, so it can't add "
	  "--train-alloc or the site's settings to it. Nor does it add them beside "
	  "PYTORCH_NPU_ALLOC_CONF, which torch_npu takes only alone.",
	  "Correct the variable, or unset it." },
	{ "diagnose.first",
	  "Under --train-diagnose, a step that fails ends with the rank that failed first. An "
	  "error of a rank's own comes before any that only says that a peer is gone.",
	  "Start with this rank's traceback, which is earlier in the log." },
	{ "diagnose.others",
	  "When one rank fails, the others lose their connection to it, or are stopped. Their "
	  "tracebacks say nothing about the cause.",
	  "Pass over them, unless they are counted as errors of their own." },
	{ "diagnose.host_memory",
	  "The kernel kills a process when its job or its node runs out of host memory. Such a "
	  "process leaves no traceback.",
	  "Ask for more with --mem, or use fewer data-loader workers and less prefetching." },
	{ "diagnose.gpu_memory",
	  "PyTorch could not get a block of GPU memory. That is fragmentation if it had "
	  "reserved enough, but in pieces that are too small.",
	  "For fragmentation, add --train-alloc=expandable_segments:True. Otherwise use a "
	  "smaller micro batch, activation checkpointing or more sharding." },
	{ "diagnose.flight",
	  "When a collective times out, PyTorch's flight recorder dumps each rank's last "
	  "collectives. They show which rank did not join.",
	  "Read them with torchfrtrace, which comes with PyTorch." },
	{ "diagnose.stall",
	  "No rank has taken a step or issued a collective within the limit of --train-stall, "
	  "and none shows a sign of other work. A job that hangs holds all its GPUs.",
	  "Look at the first rank that is listed: the others wait for it. If the pause is "
	  "expected, give --train-stall a longer limit, or off." },
	{ "diagnose.network",
	  "The job hangs, and every rank is at the same line. So no rank's own code keeps the "
	  "others waiting, and a link or a GPU has probably stopped working.",
	  "Read what the nodes say of their GPUs, now and when the step ends. Run again with "
	  "NCCL_DEBUG=INFO, and tell the site's admins." },
	{ "diagnose.timeout",
	  "Some ranks have waited in a collective for 70% of its timeout, while another does "
	  "something else, such as an evaluation or a checkpoint. At the timeout the job dies.",
	  "Give init_process_group() a longer timeout, or share the work among the ranks." },
	{ "diagnose.ranks",
	  "A rank has failed or timed out. These lines say where the other ranks are, or were a "
	  "few seconds before the step ended.",
	  "Cancel a job that can't go on, or add --kill-on-bad-exit to srun." },
	{ "diagnose.stopped",
	  "The step was cancelled or reached its time limit. The last large write is usually "
	  "the last checkpoint, so the work since then is lost.",
	  "Save more often, or save on a signal that sbatch --signal sends before the limit." },
	{ "policy.profile",
	  "The site's policy says profile = deny for this job. Where the site lets the job run "
	  "all the same, it runs unprofiled.",
	  "Drop --train-profile, or ask the site which partitions and accounts allow it." },
	{ "profile.ranks",
	  "Ranks count from 0 to the world size less one. A rank outside that range would never "
	  "write its trace.",
	  "Give --train-profile-ranks only ranks that exist, or all." },
	{ "profile.warmup",
	  "The profiler is slow while it starts. With no warm-up step, that time lands in the "
	  "trace.",
	  "Set warmup to 1 or more in --train-profile." },
	{ "profile.disk",
	  "repeat=0 profiles until the job ends. On every rank, that can fill a file system "
	  "that others use too.",
	  "Set repeat to the number of windows that you will read, or name a few ranks in "
	  "--train-profile-ranks." },
	{ "profile.unused",
	  "--train-profile-ranks and --train-profile-dir do not turn profiling on.",
	  "Add a schedule, such as --train-profile=wait=5,active=3." },
	{ "profile.hook",
	  "A task must be able to read trainrig's Python hook, and to write the directory for "
	  "its traces and dumps. A container must mount that directory at the same path.",
	  "Give --train-profile-dir a directory that you can write, and mount it in the "
	  "container." },
	{ "hook.left_out",
	  "The profiler and the diagnosis reach Python through PYTHONPATH. Where a script gives "
	  "that variable a default, tests it or uses it as a directory, adding to it would "
	  "change what the script does, so trainrig leaves it alone. Steps that the script "
	  "starts with srun still get the hook.",
	  "Start the program with srun, or write PYTHONPATH=src${PYTHONPATH:+:$PYTHONPATH}." },
	{ "script.dropped",
	  "trainrig reaches a job's ranks through their environment. deepspeed over pdsh passes "
	  "on only a few names, and llamafactory-cli replaces the allocator's settings, so what "
	  "trainrig has added is lost there.",
	  "Start the launcher on each node with srun, or set OPTIM_TORCH=0 for LLaMA-Factory." },
	{ "tma.rank",
	  "A descriptor has 1 to 5 dimensions; no more can be encoded.",
	  "Fold neighbouring dimensions into one with a reshape." },
	{ "tma.shape",
	  "Each dimension holds 1 to 2^32 elements. Rows of u4_align8 hold an even number, and "
	  "rows of u4_align16 and u6_align16 a multiple of 128.",
	  "Pad the rows, or split the tensor among several descriptors." },
	{ "tma.stride",
	  "The innermost stride is 1. Every other is a multiple of 16 bytes (32 with "
	  "interleave=32 or an align16 type) and under 2^40 bytes. A vocabulary of 50257 in "
	  "bf16 fails at the first kernel launch.",
	  "Pad the innermost dimension, or allocate padded rows and give their strides=. "
	  "Describe a transposed tensor in the order it is stored." },
	{ "tma.base",
	  "The tensor starts on a multiple of 16 bytes (32 with interleave=32 or an align16 "
	  "type). A slice of a larger tensor may not.",
	  "Move the slice's start, or copy it." },
	{ "tma.block",
	  "The innermost block dimension holds a multiple of 16 bytes. Triton needs powers of "
	  "two and at most 2^20 elements in all; the driver needs 1 to 256 in each dimension.",
	  "Change the block, or add rules=cuda if the kernel is not Triton's." },
	{ "tma.estride",
	  "Element strides go from 1 to 8.",
	  "Use a smaller step, or multiply the tensor's stride instead." },
	{ "tma.interleave",
	  "An interleaved layout has 3 dimensions or more. u6_align16 can't be interleaved, nor "
	  "can u4_align16 by 32 bytes.",
	  "Leave interleave out." },
	{ "tma.swizzle",
	  "Without interleave, the innermost block dimension fits the swizzle's span. "
	  "interleave=32 needs swizzle=32, and the align16 types take only some of the 128-byte "
	  "swizzles.",
	  "Use a narrower block or another swizzle." },
	{ "tma.oob",
	  "Only floats of 16 bits or more can be filled with NaN out of bounds.",
	  "Leave oob out, to fill with zeroes." },
	{ "tma.overlap",
	  "The driver's manual describes strides that step over whole inner dimensions. It "
	  "neither forbids smaller ones nor says what they do.",
	  "Check that strides= counts elements, outermost first." },
	{ "tma.shared",
	  "A block is copied into shared memory, of which a kernel gets at most 227 KiB. A "
	  "larger one can be encoded, but not loaded.",
	  "Use a smaller block." },
	{ "tma.index",
	  "Triton passes shapes to the kernel as signed 32-bit integers.",
	  "Split the tensor, or give it another dimension." },
	{ "tma.unused",
	  "Triton chooses swizzle, interleave and element strides itself, and the hardware "
	  "ignores the innermost element stride without interleave.",
	  "Leave the key out, or add rules=cuda if the kernel is not Triton's." },
	{ "gpu.capability",
	  "Every GPU must have the compute capability that --train-gpu states; TMA needs 9.0. "
	  "On an older GPU the job's kernels fail to compile or to load.",
	  "Ask for a partition or a GPU type that has it, or lower the need." },
	{ "gpu.memory",
	  "Every GPU, or MIG instance, must have the memory that --train-gpu states. 80G is 80 "
	  "x 10^9 bytes.",
	  "Ask for a partition or a GPU type with more memory, or lower the need." },
	{ "gpu.version",
	  "The driver should support the CUDA version that --train-gpu states. This only warns, "
	  "because a container can bring compatibility libraries.",
	  "Use a build for an older CUDA, or a container with the compatibility libraries." },
	{ "gpu.feature",
	  "bf16, tf32 and FlashAttention in a trainer's settings need compute capability 8.0. "
	  "On an older GPU, such as a V100 or a T4, the trainer stops at its start or runs "
	  "slowly. This is judged at submit if the policy has gpu_cc, and else on the node.",
	  "Ask for newer GPUs, or use fp16 and PyTorch's own attention (sdpa)." },
	{ "gpu.lost",
	  "Every GPU that Slurm gave the job must be there and answer the driver. One that the "
	  "kernel lists and the driver could not start is lost too, unless it is excluded or a "
	  "cgroup hides it.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.recovery",
	  "The driver must not be asking for a reset of the GPU or a reboot of the node. A "
	  "request to recover an IMEX domain, or one that trainrig doesn't know, only warns.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.ecc",
	  "A GPU's memory must not give uncorrectable errors now, or have passed the maker's "
	  "limit for them. Past errors on a GPU that still works only warn, unless the site's "
	  "`refuse` lists this rule. Lifetime counts are ignored.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.remap",
	  "A GPU must have been able to replace its bad memory rows. A replacement that waits "
	  "for the next reset only warns, unless the site's `refuse` lists this rule.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.fabric",
	  "The NVLink fabric must be up and free of uncorrectable errors. One that is not ready "
	  "after a wait only warns in a boot's first 15 minutes, and always without persistence "
	  "mode, where it starts anew for each check.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.driver",
	  "The kernel driver must be loaded, match its libraries and let a killed process end "
	  "within a minute.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.compute",
	  "A GPU must give back what was written to it, and run a small kernel to the right "
	  "result. No job starts on one that gives wrong data twice. A failure that does not "
	  "repeat in a new process only warns. So does an idle GPU that refuses a context, as "
	  "in prohibited mode, though that stops a job that states a need.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.tma",
	  "A copy through the tensor memory accelerator must arrive intact. A failure stops "
	  "only jobs that need TMA, and never drains the node, because the test itself has not "
	  "run on real hardware.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.nccl",
	  "An all-reduce over the job's GPUs on one node must give the right sums.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.rdma",
	  "For a job of several nodes, each of a node's fastest RDMA ports should be as it was "
	  "earlier in this boot, and stay up while the job runs. NCCL skips a port that is down "
	  "at its start, and the job runs slowly. Ports that were never up, and virtual "
	  "functions, are ignored.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.nvlink",
	  "A GPU should have as many working NVLinks as the job's other GPUs of its model. "
	  "Every collective waits for the slowest. Sleeping links count as working. MIG "
	  "instances and cards with no bridge are ignored.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.pcie",
	  "A GPU's PCIe link should be as wide as its slot allows, where another GPU of its "
	  "model has a wider one. A narrow link slows copies and the network. The link's "
	  "generation is ignored, since it drops when the GPU is idle.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.slowdown",
	  "A GPU's hardware should not be cutting its clocks for heat or for a failing power "
	  "supply. The job's other GPUs wait for it. This is told if it is seen twice before a "
	  "job, or adds up to a second during it. Power caps and set clocks are ignored.",
	  "Submit again with --exclude=NODE, and tell the site's admins." },
	{ "gpu.xid",
	  "The driver should log no Xid error for the job's GPUs while the job runs. By "
	  "NVIDIA's catalogue, some point to the node, some to the program, and the rest to "
	  "neither. An Xid is put down to the cause that its line names, or to a fault of "
	  "another GPU or an NVLink switch within a minute of it. On a shared or partitioned "
	  "GPU, only those that point to the node are told.",
	  "If it points to the node, submit again with --exclude=NODE, and tell the site's "
	  "admins. If it points to the program, run it under compute-sanitizer." },
	{ "gpu.memlock",
	  "A job of several nodes with RDMA should be able to lock at least 1 GiB of memory. "
	  "NCCL fails when it can't register its buffers. A container may change the limit "
	  "after the check.",
	  "Run 'ulimit -l unlimited' before you submit, or ask the site's admins to raise "
	  "slurmd's limit and set PropagateResourceLimitsExcept=MEMLOCK." },
	{ "gpu.busy",
	  "A GPU that the job has to itself should be idle when the job starts. Another process "
	  "takes memory and time from it, and limits the check to the passive level.",
	  "Tell the site's admins if the process is not yours." },
	{ "gpu.unchecked",
	  "The check could not finish: a time-out, a missing library or a crash. That proves no "
	  "fault. A time-out stops no job, and the others only one whose stated need could not "
	  "be shown on NVIDIA's GPUs.",
	  "Run 'trainrig gpu' on the node to see why, or leave the need out of --train-gpu." },
	{ "rendezvous.ranks",
	  "--train-rendezvous sets RANK, LOCAL_RANK and WORLD_SIZE only if the step has one "
	  "task for each rank. Without them, a program that no launcher starts cannot join the "
	  "others.",
	  "Start one task for each GPU, or give the number of ranks with --train-world. A "
	  "launcher such as torchrun, started once on each node, sets them itself." },
	{ "net.interface",
	  "NCCL_SOCKET_IFNAME should match an interface that is up and has an address, and "
	  "GLOO_SOCKET_IFNAME should name only interfaces that have one. NCCL takes prefixes, "
	  "with ^ to exclude and = for whole names. Gloo takes only whole names. Otherwise this "
	  "node's ranks fail, and the others wait for them.",
	  "Name one of the interfaces that the message lists, or unset the variable." },
	{ "net.master",
	  "The master's name should resolve on every node. Under torchrun's c10d backend, one "
	  "node must also find that its own host name leads to that address, or none starts the "
	  "store. Either way the ranks wait until they time out.",
	  "Use the host name of the job's first node: $(scontrol show hostnames | head -n 1)." },
	{ "net.port",
	  "The master's port should be free on the step's first node. If another job or task of "
	  "an array has it, the first rank fails, or the ranks join that job's store.",
	  "Derive the port from SLURM_JOB_ID, or let --train-rendezvous choose it. On one node, "
	  "torchrun --standalone takes a free one." },
	{ "apptainer.left_out",
	  "trainrig mounts a script and its Python hook into Apptainer's containers. Apptainer "
	  "stops at such a mount when it builds an image or runs a writable one, and it would "
	  "hide a SINGULARITY_MOUNT. A task that has any of those gets no mount, so its "
	  "containers get no hook, and under --cleanenv no MASTER_ADDR.",
	  "Build or change the image in a step of its own, and start the training with srun." },
};
/* clang-format on */

const struct explanation *explanation_of(const char *id)
{
	for (size_t i = 0; i < COUNT_OF(explanations); i++)
		if (streq(explanations[i].id, id))
			return &explanations[i];
	return NULL;
}
