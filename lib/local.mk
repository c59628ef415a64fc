# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += \
	lib/base/arena.c lib/base/child.c lib/base/env.c lib/base/error.c lib/base/field.c \
	lib/base/file.c lib/base/json.c lib/base/keyval.c lib/base/parse.c lib/base/record.c \
	lib/base/spelling.c lib/base/text.c \
	lib/model/facts.c lib/model/figures.c lib/model/findings.c lib/model/gpu_report.c \
	lib/model/options.c lib/model/script_facts.c lib/model/verdict.c \
	lib/slurm/commands.c lib/slurm/directives.c lib/slurm/job_env.c lib/slurm/job_size.c \
	lib/slurm/partition.c lib/slurm/request.c lib/slurm/sbatch.c lib/slurm/steps.c \
	lib/policy/ini.c lib/policy/ini_line.c lib/policy/levels.c lib/policy/policy.c \
	lib/policy/scope.c lib/policy/settings.c \
	lib/subjects/subject.c lib/subjects/alloc/advice.c lib/subjects/alloc/alloc.c \
	lib/subjects/alloc/alloc_rules.c lib/subjects/alloc/environment.c \
	lib/subjects/alloc/keys.c lib/subjects/alloc/merge.c lib/subjects/alloc/numbers.c \
	lib/subjects/alloc/syntax.c lib/subjects/alloc/values.c lib/subjects/gpu/gpu.c \
	lib/subjects/gpu/gpu_rules.c lib/subjects/gpu/signs.c lib/subjects/gpu/symptom.c \
	lib/subjects/job/job.c lib/subjects/launch/launch.c lib/subjects/layout/constraints.c \
	lib/subjects/layout/declared.c lib/subjects/layout/derive.c lib/subjects/layout/divisors.c \
	lib/subjects/layout/framework.c lib/subjects/layout/layout_rules.c \
	lib/subjects/layout/nearest_world.c lib/subjects/layout/resize.c \
	lib/subjects/layout/scripted.c lib/subjects/layout/search.c lib/subjects/profile/profile.c \
	lib/subjects/profile/ranks.c lib/subjects/profile/schedule.c \
	lib/subjects/rendezvous/rendezvous.c lib/subjects/tma/repair.c lib/subjects/tma/spec.c \
	lib/subjects/tma/tma.c \
	lib/subjects/layout/floor.c lib/subjects/layout/gpu_size.c \
	lib/subjects/memory/memory.c lib/subjects/memory/sum.c \
	lib/model/exit_facts.c lib/subjects/gpu/events.c lib/subjects/diagnose/cause.c \
	lib/subjects/diagnose/diagnose.c lib/subjects/diagnose/explain.c \
	lib/subjects/hook/hook.c lib/subjects/hook/python_path.c lib/subjects/shell_code.c \
	lib/subjects/apptainer/apptainer.c \
	lib/subjects/launch/trainer.c lib/subjects/launch/launch_rules.c \
	lib/subjects/launch/pytorch.c lib/subjects/launch/ranks.c lib/subjects/launch/idle.c \
	lib/engine/evaluate.c lib/engine/subjects.c \
	lib/submit/gather.c \
	lib/node/gpu_check.c lib/node/history.c lib/node/job_record.c lib/node/probe.c \
	lib/node/prolog.c lib/node/select.c lib/node/state.c lib/node/step_gpus.c \
	lib/node/failures.c lib/node/kernel_log.c lib/node/gpu_recheck.c \
	lib/node/controller.c lib/node/rdma.c lib/node/sysfs.c lib/node/task_code.c lib/node/directory.c \
	lib/node/device/inventory.c lib/subjects/gpu/xids.c lib/subjects/gpu/xid_table.c \
	lib/node/net_probe.c lib/subjects/net/net.c lib/subjects/net/query.c \
	lib/subjects/net/task_text.c lib/subjects/gpu/features.c \
	lib/model/progress.c lib/subjects/diagnose/describe.c lib/subjects/diagnose/groups.c \
	lib/subjects/diagnose/stall.c lib/node/failure_files.c lib/report/diagnosis.c \
	lib/watch/proc.c lib/watch/question.c lib/watch/ranks.c lib/watch/spy.c lib/watch/watcher.c \
	lib/report/log.c lib/report/print.c

lib_libcommand_la_SOURCES += \
	lib/readers/arguments.c lib/readers/settings.c \
	lib/readers/formats/document.c lib/readers/formats/yaml_tree.c \
	lib/readers/hf/config.c lib/readers/hf/hub.c lib/readers/hf/parameters.c \
	lib/readers/hf/zero.c \
	lib/readers/shell/arithmetic.c lib/readers/shell/builtins.c lib/readers/shell/calls.c \
	lib/readers/shell/condition.c lib/readers/shell/expand.c lib/readers/shell/flow.c \
	lib/readers/shell/grammar.c lib/readers/shell/lines.c lib/readers/shell/shell.c \
	lib/readers/shell/simple.c lib/readers/shell/substitute.c lib/readers/shell/variables.c \
	lib/readers/shell/words.c \
	lib/readers/script/commands.c lib/readers/script/context.c lib/readers/script/files.c \
	lib/readers/script/generated_files.c lib/readers/script/missing.c \
	lib/readers/script/mistakes.c lib/readers/script/pyenv.c lib/readers/script/script.c \
	lib/readers/script/srun.c lib/readers/script/substitutions.c lib/readers/script/unset.c \
	lib/readers/script/walk.c \
	lib/readers/programs/launch.c lib/readers/programs/programs.c \
	lib/readers/programs/trainer.c \
	lib/readers/programs/accelerate.c lib/readers/programs/apptainer.c \
	lib/readers/programs/axolotl.c lib/readers/programs/deepspeed.c \
	lib/readers/programs/llamafactory.c lib/readers/programs/megatron.c \
	lib/readers/programs/megatron_bridge.c lib/readers/programs/mpirun.c \
	lib/readers/programs/nemo.c lib/readers/programs/ray.c \
	lib/readers/programs/sglang.c lib/readers/programs/swift.c \
	lib/readers/programs/torchrun.c lib/readers/programs/torchtitan.c \
	lib/readers/programs/torchtune.c lib/readers/programs/transformers.c \
	lib/readers/programs/trl.c lib/readers/programs/verl.c \
	lib/readers/programs/vllm.c \
	lib/admin/doctor.c lib/admin/installation.c lib/admin/plugin_file.c \
	lib/report/understood.c \
	lib/lint/lint.c \
	lib/report/summary.c lib/report/summary_formats.c lib/report/tally.c \
	lib/slurm/conf.c \
	lib/subjects/layout/enumerate.c lib/subjects/layout/plan.c
if !HAVE_NCCL
lib_libcommand_la_SOURCES += lib/node/device/none.c
endif
if HAVE_CUDA
lib_libcommand_la_SOURCES += \
	lib/node/device/driver.c lib/node/device/exercise.c lib/node/device/kernels.c \
	lib/node/device/nvml_health.c \
	lib/node/device/library.c lib/node/device/nvml.c lib/node/device/tensor_map.c
endif
if HAVE_NCCL
lib_libcommand_la_SOURCES += lib/node/device/nccl.c
endif
