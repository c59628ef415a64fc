/* SPDX-License-Identifier: Apache-2.0 */
/* The passive check: finds the selected GPUs among NVML's and the kernel's, and has each read. */
#include <stdio.h>

#include "node/device/device.h"
#include "node/device/inventory.h"
#include "node/device/nvml_session.h"

#define ROW(name, optional) { #name, offsetof(struct nvml, name), optional },
static const struct symbol symbols[] = { NVML_SYMBOLS(ROW) };
static const struct library library = { "libnvidia-ml.so.1", symbols, COUNT_OF(symbols) };

/* How the driver answered for a candidate. */
struct opening {
	nvmlReturn_t status; /* of getting the handle */
	struct nvml_handles handles;
	bool is_left_out; /* only the kernel lists it */
};

struct inspection {
	struct nvml_session nvml;
	const struct gpu_settings *settings;
	struct inventory inventory;
	unsigned in_sight; /* the driver's count */
	size_t count;
	struct gpu_candidate candidates[GPU_MAX];
	struct opening openings[GPU_MAX];
};

/* An error is kept, not reported: the GPU may turn out to be another job's. */
static void add_candidate(struct inspection *at, struct gpu gpu, struct opening opening)
{
	char uuid[sizeof(gpu.uuid)] = "";

	if (at->count == GPU_MAX)
		return;
	if (opening.status == NVML_SUCCESS)
		opening.status =
			at->nvml.api.nvmlDeviceGetUUID(opening.handles.own, uuid, sizeof(uuid) - 1);
	if (opening.status == NVML_SUCCESS || gpu.instance)
		snprintf(gpu.uuid, sizeof(gpu.uuid), "%s",
			 opening.status == NVML_SUCCESS ? uuid : "");
	at->openings[at->count] = opening;
	at->candidates[at->count++] =
		(struct gpu_candidate){ gpu,
					.hidden = opening.status == NVML_ERROR_NO_PERMISSION ||
						  opening.status == NVML_ERROR_OPERATING_SYSTEM };
}

static void list_partitions(struct inspection *at, struct gpu gpu, struct opening opening)
{
	nvmlDevice_t whole = opening.handles.whole;
	unsigned current, pending, slots = 0;

	if (TRY(&at->nvml, nvmlDeviceGetMigMode, whole, &current, &pending) != NVML_SUCCESS ||
	    current != NVML_DEVICE_MIG_ENABLE)
		return;
	at->candidates[at->count - 1].partitioned = true;
	if (TRY(&at->nvml, nvmlDeviceGetMaxMigDeviceCount, whole, &slots) != NVML_SUCCESS)
		return;
	for (unsigned slot = 0; slot < slots && slot < GPU_INSTANCE_MAX; slot++) {
		gpu.instance = slot + 1;
		if (TRY(&at->nvml, nvmlDeviceGetMigDeviceHandleByIndex, whole, slot,
			&opening.handles.own) == NVML_SUCCESS)
			add_candidate(at, gpu, opening);
	}
}

/* Inside a cgroup the driver numbers from 0, so the kernel's list gives the node's own number. */
static void locate(struct inspection *at, nvmlDevice_t device, struct gpu *gpu)
{
	const struct gpu *listed;
	nvmlPciInfo_t pci;
	unsigned minor;

	if (TRY(&at->nvml, nvmlDeviceGetMinorNumber, device, &minor) == NVML_SUCCESS &&
	    minor <= GPU_NUMBER_MAX)
		gpu->minor = minor;
	if (TRY(&at->nvml, nvmlDeviceGetPciInfo_v3, device, &pci) == NVML_SUCCESS)
		snprintf(gpu->pci, sizeof(gpu->pci), "%04x:%02x:%02x.0", pci.domain, pci.bus,
			 pci.device);
	listed = inventory_find(&at->inventory, gpu);
	if (listed)
		gpu->index = listed->index;
}

static void open_gpu(struct inspection *at, unsigned index)
{
	struct gpu gpu = { .index = index, .minor = index };
	struct opening opening = { 0 };

	opening.status = at->nvml.api.nvmlDeviceGetHandleByIndex_v2(index, &opening.handles.whole);
	opening.handles.own = opening.handles.whole;
	if (opening.status == NVML_SUCCESS)
		locate(at, opening.handles.whole, &gpu);
	else if (at->in_sight == at->inventory.count)
		gpu = at->inventory.gpus[index];
	add_candidate(at, gpu, opening);
	if (opening.status == NVML_SUCCESS)
		list_partitions(at, gpu, opening);
}

static bool is_candidate(const struct inspection *at, const struct gpu *listed)
{
	for (size_t i = 0; i < at->count; i++)
		if (inventory_find(&at->inventory, &at->candidates[i].gpu) == listed)
			return true;
	return false;
}

/* The two lists can be compared only if each GPU that answers is found in the kernel's. */
static bool lists_agree(const struct inspection *at)
{
	for (size_t i = 0; i < at->count; i++)
		if (!nvml_is_lost(at->openings[i].status) &&
		    !inventory_find(&at->inventory, &at->candidates[i].gpu))
			return false;
	return true;
}

/* The kernel's list is about to name these, among the GPUs that the driver has no answer for. */
static void drop_nameless(struct inspection *at)
{
	size_t kept = 0;

	for (size_t i = 0; i < at->count; i++) {
		if (!inventory_find(&at->inventory, &at->candidates[i].gpu))
			continue;
		at->candidates[kept] = at->candidates[i];
		at->openings[kept++] = at->openings[i];
	}
	at->count = kept;
}

static void insert_left_out(struct inspection *at, const struct gpu *listed)
{
	size_t place = at->count;

	if (at->count == GPU_MAX)
		return;
	for (at->count++; place && at->candidates[place - 1].gpu.index > listed->index; place--) {
		at->candidates[place] = at->candidates[place - 1];
		at->openings[place] = at->openings[place - 1];
	}
	at->candidates[place] = (struct gpu_candidate){ *listed };
	at->openings[place] = (struct opening){ NVML_ERROR_GPU_IS_LOST, .is_left_out = true };
}

/* With no error, NVML leaves out a GPU that failed to start, and one that a cgroup hides. */
static void add_left_out(struct inspection *at)
{
	const struct gpu *reachable[GPU_MAX];
	size_t count = 0;

	for (size_t i = 0; i < at->inventory.count; i++)
		if (inventory_may_open(at->settings, &at->inventory.gpus[i]))
			reachable[count++] = &at->inventory.gpus[i];
	if (count <= at->in_sight || !lists_agree(at))
		return;
	drop_nameless(at);
	for (size_t i = 0; i < count; i++)
		if (!is_candidate(at, reachable[i]))
			insert_left_out(at, reachable[i]);
}

/* A GPU that could not be opened has only what Slurm called it: a UUID, or a number. */
static void name_unopened(const struct inspection *at, const struct gpu_selection *selection,
			  struct gpu *gpu)
{
	const struct gpu *listed = inventory_find(&at->inventory, gpu);

	if (!gpu->uuid[0] && selection->by_gres && gpu->index < at->inventory.count)
		listed = &at->inventory.gpus[gpu->index];
	if (listed && !gpu->pci[0])
		*gpu = *listed;
}

/* One image may serve all of a site's nodes, so the library alone doesn't promise a driver. */
static bool start(struct nvml_session *at, const struct gpu_selection *selection)
{
	struct gpu_report *report = at->report;
	nvmlReturn_t result = at->api.nvmlInit_v2();
	int cuda = 0;

	if (result == NVML_ERROR_DRIVER_NOT_LOADED &&
	    (!selection->ids[0] || report->other_vendor)) {
		gpu_report_add(report, GPU_WHOLE_NODE, GPU_NO_SUPPORT,
			       "NVIDIA's driver is not loaded");
		return false;
	}
	if (!nvml_succeeded(at, "nvmlInit_v2", result))
		return false;
	if (!ASK(at, nvmlSystemGetDriverVersion, report->driver, sizeof(report->driver) - 1))
		report->driver[0] = '\0';
	if (ASK(at, nvmlSystemGetCudaDriverVersion, &cuda))
		report->cuda = VERSION_OF(NVML_CUDA_DRIVER_VERSION_MAJOR(cuda),
					  NVML_CUDA_DRIVER_VERSION_MINOR(cuda));
	return true;
}

/* Slurm's numbers may be those of another vendor's GPUs, beside a display adapter of NVIDIA's. */
static void excuse_missing(struct gpu_report *report)
{
	for (size_t i = 0; i < report->sign_count; i++)
		if (report->signs[i].symptom == GPU_MISSING)
			report->signs[i].symptom = GPU_UNRESOLVED;
}

static void read_candidate(struct nvml_session *nvml, const struct opening *opening,
			   int64_t fabric_deadline_us)
{
	if (opening->is_left_out) {
		gpu_report_add(nvml->report, nvml->position, GPU_LOST,
			       "the kernel lists it, but the driver could not start it");
	} else if (nvml_is_lost(opening->status)) {
		gpu_report_add(nvml->report, nvml->position, GPU_LOST, "finding the GPU: %s (%d)",
			       nvml->api.nvmlErrorString(opening->status), opening->status);
	} else if (nvml_succeeded(nvml, "finding the GPU", opening->status)) {
		nvml_wait_for_fabric(nvml, opening->handles.whole, fabric_deadline_us);
		nvml_read_gpu(nvml, &opening->handles);
	}
}

static void inspect(struct inspection *at, const struct gpu_selection *selection)
{
	struct gpu_report *report = at->nvml.report;
	int64_t fabric_deadline_us;

	if (!start(&at->nvml, selection) ||
	    !REQUIRE(&at->nvml, nvmlDeviceGetCount_v2, &at->in_sight))
		return;
	for (unsigned index = 0; index < at->in_sight && at->count < GPU_MAX; index++)
		open_gpu(at, index);
	add_left_out(at);
	gpu_select(selection, at->candidates, at->count, report);
	if (report->other_vendor)
		excuse_missing(report);
	fabric_deadline_us = monotonic_us() + (int64_t)at->settings->timeout_ms * 1000 / 3;
	for (size_t i = 0; i < at->count; i++) {
		if (!at->candidates[i].chosen) {
			report->other_lost |= nvml_is_lost(at->openings[i].status);
			continue;
		}
		if (at->openings[i].status != NVML_SUCCESS)
			name_unopened(at, selection, &at->candidates[i].gpu);
		at->nvml.position = (int)report->count++;
		report->gpus[at->nvml.position] = at->candidates[i].gpu;
		read_candidate(&at->nvml, &at->openings[i], fabric_deadline_us);
	}
}

static void add_other(struct gpu_report *report, const char *pci)
{
	const size_t length = strlen(report->others);

	for (size_t i = 0; i < report->count; i++)
		if (streq(report->gpus[i].pci, pci))
			return;
	if (pci[0] && !strstr(report->others, pci))
		snprintf(report->others + length, sizeof(report->others) - length, "%s%s",
			 length ? "," : "", pci);
}

/* The kernel's list has those that a cgroup hides, and the driver's serves where there is none. */
static void list_others(struct inspection *at)
{
	for (size_t i = 0; i < at->inventory.count; i++)
		add_other(at->nvml.report, at->inventory.gpus[i].pci);
	for (size_t i = 0; i < at->count; i++)
		add_other(at->nvml.report, at->candidates[i].gpu.pci);
}

void device_inspect(const struct gpu_settings *settings, const struct gpu_selection *selection,
		    struct gpu_report *report)
{
	struct inspection at = { { .report = report, .position = GPU_WHOLE_NODE }, settings };

	if (!library_load(&library, settings->nvml_library, &at.nvml.api, report))
		return;
	inventory_read(settings, &at.inventory);
	report->other_lost = inventory_has_silent(settings, &at.inventory);
	inspect(&at, selection);
	list_others(&at);
	nvml_compare_links(report);
	inventory_compare_widths(settings, &at.inventory, report);
}
