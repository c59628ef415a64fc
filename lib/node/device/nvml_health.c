/* SPDX-License-Identifier: Apache-2.0 */
/* What NVML says of one GPU's health. */
#include <unistd.h>

#include "node/device/nvml_session.h"

#define FIELD_LINK_STATE 165
#define LINK_ACTIVE 1
#define LINK_ASLEEP 2

#define FABRIC_POLL_US 50000

/*
 * NVIDIA has renumbered fields between releases, and an id then reads another field with no error.
 * So the ids are those of the driver's own nvml.h, not of the build's. 0 is a field that it lacks.
 */
static const struct release {
	unsigned first; /* driver, as VERSION_OF() */
	unsigned recovery_action, needs_reset, needs_drain, heat_ns, brake_ns;
} releases[] = {
	{ VERSION_OF(580, 82), 230, 0, 0, 270, 271 }, /* CUDA 13.0 update 1 */
	{ VERSION_OF(575, 0), 230, 0, 0, 252, 253 },  /* CUDA 12.9 */
	{ VERSION_OF(570, 0), 230 },		      /* CUDA 12.8 */
	{ VERSION_OF(560, 0), 0, 226, 227 },	      /* CUDA 12.6 */
	{ 0 },
};

/* Places in the one query for all of a GPU's fields. */
enum { ACTION, RESET, DRAIN, HEAT, BRAKE, LINKS, FIELD_COUNT = LINKS + NVML_NVLINK_MAX_LINKS };

enum { ACTION_RESET = 1, ACTION_DRAIN_AND_RESET = 4 };

static const struct recovery_action {
	const char *words;
	enum gpu_symptom symptom;
} recovery_actions[] = {
	[ACTION_RESET] = { "a reset", GPU_NEEDS_RECOVERY },
	{ "a reboot of the node", GPU_NEEDS_RECOVERY },
	{ "peer-to-peer traffic to stop", GPU_NEEDS_RECOVERY },
	[ACTION_DRAIN_AND_RESET] = { "a drain and a reset", GPU_NEEDS_RECOVERY },
	/* This concerns a whole rack's NVLink domain, and the cause may be on any of its nodes. */
	{ "its IMEX domain to be recovered", GPU_RECOVERY_ADVISED },
	{ "a reset of its PCIe bus", GPU_NEEDS_RECOVERY },
	{ "a reboot of the whole system", GPU_NEEDS_RECOVERY },
};

static const struct error_class classes[] = {
	{ NVML_ERROR_INSUFFICIENT_POWER, GPU_LOST },
	{ NVML_ERROR_IRQ_ISSUE, GPU_LOST },
	{ NVML_ERROR_GPU_IS_LOST, GPU_LOST },
	{ NVML_ERROR_RESET_REQUIRED, GPU_NEEDS_RECOVERY },
	{ NVML_ERROR_DRIVER_NOT_LOADED, GPU_DRIVER_DOWN },
	{ NVML_ERROR_LIB_RM_VERSION_MISMATCH, GPU_DRIVER_DOWN },
	{ NVML_ERROR_IN_USE, GPU_IN_USE },
};

bool nvml_succeeded(struct nvml_session *at, const char *call, nvmlReturn_t result)
{
	if (result != NVML_SUCCESS)
		gpu_report_add(at->report, at->position,
			       error_classify(classes, COUNT_OF(classes), (int)result),
			       "%s: %s (%d)", call, at->api.nvmlErrorString(result), result);
	return result == NVML_SUCCESS;
}

/* Many healthy GPUs have no ECC, no fabric or no remapping, and some queries are for root alone. */
bool nvml_answered(struct nvml_session *at, const char *call, nvmlReturn_t result)
{
	return result != NVML_ERROR_NOT_SUPPORTED && result != NVML_ERROR_NO_PERMISSION &&
	       result != NVML_ERROR_FUNCTION_NOT_FOUND && result != NVML_ERROR_INVALID_ARGUMENT &&
	       result != NVML_ERROR_ARGUMENT_VERSION_MISMATCH && nvml_succeeded(at, call, result);
}

static void read_identity(struct nvml_session *at, const struct nvml_handles *handles,
			  struct gpu *gpu)
{
	nvmlMemory_t memory;
	int major, minor;

	if (!ASK(at, nvmlDeviceGetName, handles->own, gpu->name, sizeof(gpu->name) - 1))
		gpu->name[0] = '\0';
	if (ASK(at, nvmlDeviceGetCudaComputeCapability, handles->whole, &major, &minor))
		gpu->cc = VERSION_OF(major, minor);
	if (ASK(at, nvmlDeviceGetMemoryInfo, handles->own, &memory))
		gpu->memory = memory.total;
}

static const struct release *release_of(const char *driver)
{
	const struct release *release = releases;
	unsigned version = 0;

	parse_version(span_of(driver), &version, NULL);
	while (version < release->first)
		release++;
	return release;
}

/* 0 if the driver has no such field. */
static unsigned recovery_value(struct nvml_session *at, const nvmlFieldValue_t *field)
{
	if (!nvml_answered(at, "the recovery action", field->nvmlReturn))
		return 0;
	return field->value.uiVal;
}

static void take_recovery(struct nvml_session *at, unsigned action)
{
	if (action >= COUNT_OF(recovery_actions))
		gpu_report_add(at->report, at->position, GPU_RECOVERY_ADVISED,
			       "the driver asks for action %u, which trainrig doesn't know",
			       action);
	else if (action)
		gpu_report_add(at->report, at->position, recovery_actions[action].symptom,
			       "the driver asks for %s", recovery_actions[action].words);
}

static bool is_duration(const nvmlFieldValue_t *field)
{
	return field->nvmlReturn == NVML_SUCCESS &&
	       field->valueType == NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
}

/* Each field has a result of its own. No driver is asked for an id that its release lacks. */
static void ask_for_fields(struct nvml_session *at, nvmlDevice_t device,
			   nvmlFieldValue_t fields[static FIELD_COUNT])
{
	nvmlFieldValue_t asked[FIELD_COUNT];
	size_t length = 0;
	bool has_answer;

	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (fields[i].fieldId)
			asked[length++] = fields[i];
	has_answer = ASK(at, nvmlDeviceGetFieldValues, device, (int)length, asked);
	length = 0;
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		if (has_answer && fields[i].fieldId)
			fields[i] = asked[length++];
		else
			fields[i].nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
	}
}

static void read_fields(struct nvml_session *at, nvmlDevice_t device, struct gpu *gpu)
{
	const struct release *release = release_of(at->report->driver);
	nvmlFieldValue_t fields[FIELD_COUNT] = {
		[ACTION].fieldId = release->recovery_action, [RESET].fieldId = release->needs_reset,
		[DRAIN].fieldId = release->needs_drain,	     [HEAT].fieldId = release->heat_ns,
		[BRAKE].fieldId = release->brake_ns,
	};
	nvmlFieldValue_t *const links = fields + LINKS;

	for (unsigned i = 0; i < NVML_NVLINK_MAX_LINKS; i++)
		links[i] = (nvmlFieldValue_t){ .fieldId = FIELD_LINK_STATE, .scopeId = i };
	ask_for_fields(at, device, fields);
	gpu->recovery_known = fields[ACTION].nvmlReturn == NVML_SUCCESS ||
			      fields[RESET].nvmlReturn == NVML_SUCCESS;
	if (recovery_value(at, &fields[RESET]))
		take_recovery(at, ACTION_RESET);
	else if (recovery_value(at, &fields[DRAIN]))
		take_recovery(at, ACTION_DRAIN_AND_RESET);
	else
		take_recovery(at, recovery_value(at, &fields[ACTION]));
	if (is_duration(&fields[HEAT]) && is_duration(&fields[BRAKE]))
		gpu->slowed_ms = (struct counter){
			true, (fields[HEAT].value.ullVal + fields[BRAKE].value.ullVal) / 1000000
		};
	gpu->links_known = links[0].nvmlReturn == NVML_SUCCESS;
	for (unsigned i = 0; i < NVML_NVLINK_MAX_LINKS; i++)
		gpu->links += links[i].nvmlReturn == NVML_SUCCESS &&
			      (links[i].value.uiVal == LINK_ACTIVE ||
			       links[i].value.uiVal == LINK_ASLEEP);
}

/* All of a PCIe card's links are down if it has no bridge, but an SXM board wires them all. */
static bool must_have_links(const struct gpu *gpu)
{
	return gpu->links || gpu->has_fabric || strstr(gpu->name, "SXM");
}

/* MIG turns a GPU's links off, and so does a virtual machine that has only that GPU. */
void nvml_compare_links(struct gpu_report *report)
{
	const struct gpu *gpus = report->gpus;

	for (int i = 0; (size_t)i < report->count; i++)
		for (size_t other = 0; other < report->count; other++)
			if (gpus[i].links_known && gpus[i].links < gpus[other].links &&
			    must_have_links(&gpus[i]) && !gpus[i].instance &&
			    streq(nonempty(gpus[i].name), gpus[other].name))
				gpu_report_add(report, i, GPU_FEWER_LINKS,
					       "%u work, where another GPU has %u", gpus[i].links,
					       gpus[other].links);
}

/* The other reasons are idleness, the site's own limits, or a change of clocks. */
static void read_slowdown(struct nvml_session *at, nvmlDevice_t device, struct gpu *gpu)
{
	unsigned long long reasons;

	if (TRY(at, nvmlDeviceGetCurrentClocksThrottleReasons, device, &reasons) != NVML_SUCCESS)
		return;
	gpu->clocks_known = true;
	if (reasons & nvmlClocksThrottleReasonHwThermalSlowdown)
		gpu_report_add(at->report, at->position, GPU_SLOWED, "it is too hot");
	else if (reasons & nvmlClocksThrottleReasonHwPowerBrakeSlowdown)
		gpu_report_add(at->report, at->position, GPU_SLOWED,
			       "its power supply has applied the brake");
}

static enum gpu_persistence read_persistence(struct nvml_session *at,
					     const struct nvml_handles *handles)
{
	nvmlEnableState_t mode;

	if (TRY(at, nvmlDeviceGetPersistenceMode, handles->whole, &mode) != NVML_SUCCESS)
		return GPU_PERSISTENCE_UNKNOWN;
	return mode == NVML_FEATURE_ENABLED ? GPU_PERSISTENCE_ON : GPU_PERSISTENCE_OFF;
}

/* Lifetime counts stay high on a repaired GPU, so only the volatile one is read. */
static void read_ecc(struct nvml_session *at, nvmlDevice_t device, struct gpu *gpu)
{
	unsigned long long count = 0;

	if (ASK(at, nvmlDeviceGetTotalEccErrors, device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
		NVML_VOLATILE_ECC, &count))
		gpu->ecc_errors = (struct counter){ true, count };
	if (gpu->ecc_errors.value)
		gpu_report_add(at->report, at->position, GPU_ECC_HISTORY,
			       "%llu since the driver was loaded", count);
#ifdef nvmlEccSramErrorStatus_v1
	nvmlEccSramErrorStatus_t sram = { .version = nvmlEccSramErrorStatus_v1 };

	if (ASK(at, nvmlDeviceGetSramEccErrorStatus, device, &sram) && sram.bThresholdExceeded)
		gpu_report_add(at->report, at->position, GPU_ECC_LIMIT, "%s", "");
#endif
}

static void read_remapping(struct nvml_session *at, nvmlDevice_t device)
{
	unsigned corrected, uncorrected, pending = 0, failed = 0;

	if (ASK(at, nvmlDeviceGetRemappedRows, device, &corrected, &uncorrected, &pending,
		&failed) &&
	    (failed || pending))
		gpu_report_add(at->report, at->position,
			       failed ? GPU_REMAP_FAILED : GPU_REMAP_PENDING, "%s", "");
}

static void read_fabric(struct nvml_session *at, nvmlDevice_t device, struct gpu *gpu)
{
	nvmlGpuFabricInfo_t fabric = { 0 };

	if (!ASK(at, nvmlDeviceGetGpuFabricInfo, device, &fabric))
		return;
	gpu->has_fabric =
		fabric.state == NVML_GPU_FABRIC_STATE_COMPLETED && fabric.status == NVML_SUCCESS;
	if (fabric.state == NVML_GPU_FABRIC_STATE_IN_PROGRESS)
		gpu_report_add(at->report, at->position, GPU_FABRIC_STARTING, "%s", "");
	else if (fabric.state == NVML_GPU_FABRIC_STATE_COMPLETED && fabric.status != NVML_SUCCESS &&
		 fabric.status != NVML_ERROR_NOT_SUPPORTED)
		gpu_report_add(at->report, at->position, GPU_FABRIC_DOWN,
			       "its registration ended with: %s (%d)",
			       at->api.nvmlErrorString(fabric.status), fabric.status);
}

/* The layout of the list differs between drivers, so ask only whether it would be empty. */
static void read_processes(struct nvml_session *at, nvmlDevice_t device)
{
	unsigned count = 0;
	nvmlReturn_t result =
		TRY(at, nvmlDeviceGetComputeRunningProcesses_v3, device, &count, NULL);

	if (result == NVML_ERROR_INSUFFICIENT_SIZE)
		gpu_report_add(at->report, at->position, GPU_IN_USE,
			       "another process has a context on it");
	else
		nvml_answered(at, "nvmlDeviceGetComputeRunningProcesses_v3", result);
}

/* nvml.h has an error for a GPU that fell off the bus, but drivers mostly give the unknown one. */
bool nvml_is_lost(nvmlReturn_t result)
{
	return result == NVML_ERROR_UNKNOWN ||
	       error_classify(classes, COUNT_OF(classes), (int)result) == GPU_LOST;
}

void nvml_wait_for_fabric(struct nvml_session *at, nvmlDevice_t device, int64_t deadline_us)
{
	nvmlGpuFabricInfo_t fabric = { 0 };

	while (TRY(at, nvmlDeviceGetGpuFabricInfo, device, &fabric) == NVML_SUCCESS &&
	       fabric.state == NVML_GPU_FABRIC_STATE_IN_PROGRESS && monotonic_us() < deadline_us)
		usleep(FABRIC_POLL_US);
}

void nvml_read_gpu(struct nvml_session *at, const struct nvml_handles *handles)
{
	struct gpu *gpu = &at->report->gpus[at->position];

	read_identity(at, handles, gpu);
	gpu->persistence = read_persistence(at, handles);
	read_fields(at, handles->whole, gpu);
	read_slowdown(at, handles->whole, gpu);
	read_ecc(at, handles->whole, gpu);
	read_remapping(at, handles->whole);
	read_fabric(at, handles->whole, gpu);
	read_processes(at, handles->own);
}
