/* SPDX-License-Identifier: Apache-2.0 */
/*
 * reads PROCFS SYSFS [NVML]: what the passive check's quiet reads give on this machine. The check
 * takes a read that fails for "unknown", so only here does it show whether one works at all.
 * Exits with 1 if the driver and the kernel's files disagree, and 2 if the driver can't be asked.
 */
#include <limits.h>
#include <stdio.h>

#include "node/device/device.h"
#include "node/device/inventory.h"
#include "node/kernel_log.h"
#include "node/rdma.h"
#include "node/sysfs.h"

static struct gpu_report report;
static struct inventory inventory;
static struct kernel_events kernel;

static const char *or_unknown(const char *text)
{
	return text[0] ? text : "unknown";
}

static void show_counter(const char *name, struct counter counter)
{
	if (counter.known)
		printf("  %s: %llu\n", name, (unsigned long long)counter.value);
	else
		printf("  %s: unknown\n", name);
}

/* False if the kernel's list would lead the check to another GPU. */
static bool show_gpu(const struct gpu_settings *settings, const struct gpu *gpu)
{
	static const char *const persistence[] = { "unknown", "off", "on" };
	const struct gpu *listed = inventory_find(&inventory, gpu);
	const bool agrees = listed && streq(listed->pci, gpu->pci) && listed->minor == gpu->minor &&
			    (gpu->instance || !listed->uuid[0] || streq(listed->uuid, gpu->uuid));
	char device[PATH_MAX];

	snprintf(device, sizeof(device), "%s/bus/pci/devices/%s", settings->sysfs, gpu->pci);
	printf("GPU %u at %s: the kernel's list %s; persistence %s; PCIe x%s in a slot of x%s; ",
	       gpu->index, or_unknown(gpu->pci), agrees ? "agrees" : "DISAGREES",
	       persistence[gpu->persistence],
	       or_unknown(sysfs_line(device, "current_link_width").text),
	       or_unknown(sysfs_line(device, "../max_link_width").text));
	printf("%u NVLinks; clock reasons %s\n", gpu->links,
	       gpu->clocks_known ? "read" : "unknown");
	printf("  device file: %s\n", inventory_may_open(settings, gpu)
					      ? "may be opened"
					      : "NOT FOUND, so a failed start would be missed");
	printf("  recovery action: %s\n", gpu->recovery_known ? "read" : "unknown");
	printf("  NVLink fabric: %s\n", gpu->has_fabric ? "joined" : "none");
	show_counter("uncorrectable ECC errors", gpu->ecc_errors);
	show_counter("ms of hardware slowdown", gpu->slowed_ms);
	return agrees && inventory_may_open(settings, gpu);
}

static void show_xid(const struct xid *xid)
{
	printf("%s %u at %s, %llu s after the boot", xid->is_switch ? "fatal SXid" : "Xid",
	       xid->number, xid->bus, (unsigned long long)xid->first_us / 1000000);
	if (xid->cause)
		printf(", caused by Xid %u", xid->cause);
	puts(xid->is_nonfatal ? ", nonfatal" : "");
}

int main(int argc, char **argv)
{
	struct gpu_settings settings = { 0 };
	bool agrees = true;

	if (argc < 3)
		return 2;
	settings.procfs = argv[1];
	settings.sysfs = argv[2];
	settings.nvml_library = argv[3];
	device_inspect(&settings, &(struct gpu_selection){ "" }, &report);
	inventory_read(&settings, &inventory);
	rdma_read(settings.sysfs, &report);
	printf("driver %s; the kernel lists %zu GPUs, of which %zu are excluded; %s\n",
	       report.driver, inventory_count(&settings),
	       inventory_count(&settings) - inventory.count,
	       inventory_has_other_vendor(&settings) ? "there is another vendor's too"
						     : "no other vendor");
	for (size_t i = 0; i < inventory.count; i++)
		if (!inventory_may_open(&settings, &inventory.gpus[i]))
			printf("the GPU at %s is hidden, as a cgroup should make it\n",
			       inventory.gpus[i].pci);
	for (size_t i = 0; i < report.sign_count; i++)
		if (report.signs[i].symptom == GPU_LOST)
			agrees = false;
	for (size_t i = 0; i < report.count; i++)
		agrees &= show_gpu(&settings, &report.gpus[i]);
	for (const struct rdma_port *port = report.ports; port < report.ports + report.port_count;
	     port++) {
		printf("%s: %s, %u Gb/s\n", port->name, port->is_up ? "up" : "down", port->rate);
		show_counter("times down", port->downs);
		show_counter("times that its interface lost the carrier", port->carrier_downs);
	}
	if (!kernel_log_read("/dev/kmsg", 1, &kernel))
		puts("the kernel log can't be read by this user");
	for (size_t i = 0; i < kernel.xid_count; i++)
		show_xid(&kernel.xids[i]);
	puts("Compare these with 'nvidia-smi -q', 'nvidia-smi nvlink -s', 'ibstat' and 'dmesg'.");
	if (!report.count)
		return 2;
	return !agrees || report.other_lost;
}
