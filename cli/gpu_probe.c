/* SPDX-License-Identifier: Apache-2.0 */
/* trainrig gpu-probe: one call into node/device, in a process of its own. Prints the report. */
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"
#include "node/device/device.h"
#include "node/device/inventory.h"
#include "node/probe.h"
#include "node/rdma.h"

static const char *library_of(const char *argument)
{
	return argument[0] ? argument : NULL;
}

static bool read_arguments(int argc, char **argv, struct gpu_settings *settings,
			   struct gpu_selection *selection)
{
	/* A step that began before an upgrade still calls this as its own release did. */
	if (argc != PROBE_ARGUMENTS && argc != PROBE_LINGER)
		return false;
	for (enum gpu_level level = GPU_PASSIVE; level <= GPU_NCCL; level++)
		if (streq(argv[PROBE_LEVEL], gpu_level_names[level]))
			settings->check = level;
	settings->nvml_library = library_of(argv[PROBE_MANAGEMENT_LIBRARY]);
	settings->cuda_library = library_of(argv[PROBE_COMPUTE_LIBRARY]);
	settings->nccl_library = library_of(argv[PROBE_COLLECTIVE_LIBRARY]);
	settings->sysfs = argv[PROBE_SYSFS];
	settings->procfs = argv[PROBE_PROCFS];
	selection->ids = argv[PROBE_IDS];
	return settings->check != GPU_OFF &&
	       parse_bool(span_of(argv[PROBE_BY_GRES]), &selection->by_gres, NULL) == 0 &&
	       parse_bool(span_of(argv[PROBE_SHARED]), &selection->shared, NULL) == 0 &&
	       parse_number(span_of(argv[PROBE_TIMEOUT_MS]), 0, INT64_MAX / 1000,
			    &settings->timeout_ms, NULL) == 0;
}

static void inspect_node(const struct gpu_settings *settings, const struct gpu_selection *selection,
			 struct gpu_report *report)
{
	report->other_vendor = inventory_has_other_vendor(settings);
	if (report->other_vendor && !inventory_count(settings))
		gpu_report_add(report, GPU_WHOLE_NODE, GPU_NO_SUPPORT, "its GPUs are not NVIDIA's");
	else
		device_inspect(settings, selection, report);
	rdma_read(settings->sysfs, report);
}

int gpu_probe_main(int argc, char **argv)
{
	static struct gpu_report report;
	struct gpu_settings settings = { 0 };
	struct gpu_selection selection = { 0 };
	struct text out = { 0 };
	int channel;

	if (!read_arguments(argc, argv, &settings, &selection))
		return cli_fail(PROBE_COMMAND " is trainrig's own helper; use 'trainrig gpu'");
	/* The vendor's libraries print to stdout, and a crash must leave no core in the spool. */
	channel = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (channel < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ||
	    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) < 0)
		return cli_fail("cannot set up the probe: %s", strerror(errno));

	if (settings.check == GPU_PASSIVE) {
		inspect_node(&settings, &selection, &report);
	} else if (settings.check == GPU_ACTIVE) {
		device_exercise(&settings, selection.ids, &report);
	} else {
		device_all_reduce(&settings, selection.ids, &report);
	}

	/* The libraries' exit handlers can hang on a faulty GPU; the kernel releases everything. */
	gpu_report_write(&report, &out);
	if (file_write_all(channel, text_string(&out), out.length) < 0)
		_exit(EXIT_TROUBLE);
	close(channel);
	while (streq(argv[PROBE_LINGER], "yes"))
		pause();
	_exit(EXIT_ACCEPTED);
}
