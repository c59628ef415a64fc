/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libnvidia-ml, which numbers the GPUs that it shows from 0. Keys: driver, cuda, minor, domain (of
 * the PCI bus), serial, mig (its number of instances), recovery, volatile_ecc, aggregate_ecc,
 * sram_limit, remapped, remap_pending, remap_failed, fabric_state, fabric_status, processes,
 * nvlinks (how many are up), nvlinks_asleep (how many of those), clock_reasons (in decimal), and
 * hot_ms and braked_ms (so far). With OLD_DRIVER it lacks the newer calls.
 */
#include <nvml.h>
#include <stdio.h>
#include <string.h>

#include "tests/fakes/machine.h"

struct nvmlDevice_st {
	int gpu, slice;
};

static struct nvmlDevice_st devices[MACHINE_GPUS_MAX][MACHINE_SLICES_MAX + 1];
static bool initialized;

#define ENTER_SYSTEM(gpu)                                                                          \
	do {                                                                                       \
		ENTER(gpu);                                                                        \
		if (!initialized)                                                                  \
			return NVML_ERROR_UNINITIALIZED;                                           \
	} while (0)

#define ENTER_DEVICE()                                                                             \
	do {                                                                                       \
		if (!device)                                                                       \
			return NVML_ERROR_INVALID_ARGUMENT;                                        \
		ENTER_SYSTEM(device->gpu);                                                         \
	} while (0)

/* For what a MIG instance's handle can't answer. */
#define ENTER_WHOLE()                                                                              \
	do {                                                                                       \
		ENTER_DEVICE();                                                                    \
		if (device->slice)                                                                 \
			return NVML_ERROR_INVALID_ARGUMENT;                                        \
	} while (0)

#define SETTING(key) ((unsigned)machine_number(device->gpu, (key), 0))

static nvmlReturn_t give_string(const char *string, char *out, unsigned size)
{
	if (strlen(string) >= size)
		return NVML_ERROR_INSUFFICIENT_SIZE;
	memcpy(out, string, strlen(string) + 1);
	return NVML_SUCCESS;
}

static nvmlDevice_t handle_of(int gpu, int slice)
{
	devices[gpu][slice] = (struct nvmlDevice_st){ gpu, slice };
	return &devices[gpu][slice];
}

static int gpu_in_sight(unsigned index)
{
	for (int gpu = 0; gpu < machine_gpus(); gpu++)
		if (machine_shows(gpu) && index-- == 0)
			return gpu;
	return NO_GPU;
}

nvmlReturn_t nvmlInit_v2(void)
{
	ENTER(NO_GPU);
	machine_open_all();
	initialized = true;
	return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
	switch (result) {
	case NVML_ERROR_DRIVER_NOT_LOADED:
		return "Driver Not Loaded";
	case NVML_ERROR_GPU_IS_LOST:
		return "GPU is lost";
	case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
		return "Driver/library version mismatch";
	default:
		return "Unknown Error";
	}
}

static const char *driver_version(void)
{
	const char *driver = machine_get(NO_GPU, "driver");

	return driver ? driver : "580.65.06";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
	ENTER_SYSTEM(NO_GPU);
	return give_string(driver_version(), version, length);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version)
{
	ENTER(NO_GPU);
	*version = (int)machine_number(NO_GPU, "cuda", 13000);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
	ENTER_SYSTEM(NO_GPU);
	for (*count = 0; gpu_in_sight(*count) != NO_GPU;)
		++*count;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
	const int gpu = gpu_in_sight(index);

	ENTER_SYSTEM(gpu);
	if (gpu == NO_GPU)
		return NVML_ERROR_INVALID_ARGUMENT;
	*device = handle_of(gpu, 0);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode)
{
	ENTER_WHOLE();
	*mode = machine_get(device->gpu, "open_ms") ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
	ENTER_WHOLE();
	*pci = (nvmlPciInfo_t){ .domain = SETTING("domain"), .bus = 0x1a + (unsigned)device->gpu };
	snprintf(pci->busId, sizeof(pci->busId), NVML_DEVICE_PCI_BUS_ID_FMT, pci->domain, pci->bus,
		 0);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
	char text[NVML_DEVICE_UUID_BUFFER_SIZE];

	ENTER_DEVICE();
	machine_uuid(device->gpu, device->slice, text, sizeof(text));
	return give_string(text, uuid, length);
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned *minor)
{
	ENTER_WHOLE();
	*minor = (unsigned)machine_number(device->gpu, "minor", device->gpu);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
	char text[NVML_DEVICE_NAME_BUFFER_SIZE];

	ENTER_DEVICE();
	snprintf(text, sizeof(text), "%s%s", machine_model(device->gpu)->name,
		 device->slice ? " MIG 1g" : "");
	return give_string(text, name, length);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
{
	ENTER_WHOLE();
	*major = machine_model(device->gpu)->major;
	*minor = machine_model(device->gpu)->minor;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
	ENTER_DEVICE();
	memory->total = machine_model(device->gpu)->memory / (device->slice ? 8 : 1);
	memory->free = memory->total;
	memory->used = 0;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
					 nvmlEccCounterType_t counter, unsigned long long *count)
{
	ENTER_WHOLE();
	if (!machine_model(device->gpu)->has_ecc)
		return NVML_ERROR_NOT_SUPPORTED;
	if (type == NVML_MEMORY_ERROR_TYPE_CORRECTED)
		*count = 1000;
	else
		*count = SETTING("volatile_ecc") +
			 (counter == NVML_AGGREGATE_ECC ? SETTING("aggregate_ecc") : 0);
	return NVML_SUCCESS;
}

#ifndef OLD_DRIVER
nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
{
	ENTER_WHOLE();
	if (!machine_model(device->gpu)->has_mig)
		return NVML_ERROR_NOT_SUPPORTED;
	*current = *pending = SETTING("mig") ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
	ENTER_WHOLE();
	*count = MACHINE_SLICES_MAX;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
						 nvmlDevice_t *instance)
{
	ENTER_WHOLE();
	if (index >= MACHINE_SLICES_MAX)
		return NVML_ERROR_INVALID_ARGUMENT;
	if (index >= SETTING("mig"))
		return NVML_ERROR_NOT_FOUND;
	*instance = handle_of(device->gpu, (int)index + 1);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
						       unsigned long long *reasons)
{
	ENTER_WHOLE();
	*reasons = SETTING("clock_reasons");
	return NVML_SUCCESS;
}

static bool driver_is_from(const char *release)
{
	return strverscmp(driver_version(), release) >= 0;
}

static void give_number(unsigned number, nvmlFieldValue_t *field)
{
	field->nvmlReturn = NVML_SUCCESS;
	field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
	field->value.uiVal = number;
}

static void give_duration(unsigned long long ms, nvmlFieldValue_t *field)
{
	field->nvmlReturn = NVML_SUCCESS;
	field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
	field->value.ullVal = ms * 1000000;
}

static void give_link_state(nvmlDevice_t device, nvmlFieldValue_t *field)
{
	enum { INACTIVE, ACTIVE, ASLEEP };

	if (field->scopeId >= machine_model(device->gpu)->links)
		return;
	if (field->scopeId >= machine_number(device->gpu, "nvlinks", 18) || SETTING("mig"))
		give_number(INACTIVE, field);
	else
		give_number(field->scopeId < SETTING("nvlinks_asleep") ? ASLEEP : ACTIVE, field);
}

/* The ids are those of the driver's own release, whichever header a caller was built with. */
static void give_field(nvmlDevice_t device, nvmlFieldValue_t *field)
{
	const unsigned id = field->fieldId, recovery = SETTING("recovery");
	const unsigned heat = driver_is_from("580.82") ? 270 : 252;

	if (id == 165)
		give_link_state(device, field);
	else if (id == 226 && driver_is_from("560"))
		give_number(recovery == 1, field);
	else if (id == 227 && driver_is_from("560"))
		give_number(recovery == 4, field);
	else if (id == 230 && driver_is_from("565") &&
		 !machine_is(device->gpu, "recovery", "unsupported"))
		give_number(recovery, field);
	else if (id == heat && driver_is_from("575"))
		give_duration(SETTING("hot_ms"), field);
	else if (id == heat + 1 && driver_is_from("575"))
		give_duration(SETTING("braked_ms"), field);
	else if (id >= 251 && id <= 273 && driver_is_from("570"))
		give_number(700, field); /* one of power smoothing's */
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values)
{
	ENTER_WHOLE();
	for (nvmlFieldValue_t *field = values; field < values + count; field++) {
		/* The value is undefined unless the field's own result is a success. */
		field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
		field->value.uiVal = 1;
		give_field(device, field);
	}
	return NVML_SUCCESS;
}

#ifdef nvmlEccSramErrorStatus_v1
nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t device, nvmlEccSramErrorStatus_t *status)
{
	ENTER_WHOLE();
	if (status->version != nvmlEccSramErrorStatus_v1)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	if (!machine_model(device->gpu)->has_ecc || machine_model(device->gpu)->major < 8)
		return NVML_ERROR_NOT_SUPPORTED;
	status->bThresholdExceeded = SETTING("sram_limit");
	return NVML_SUCCESS;
}
#endif

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *corrected,
				       unsigned *uncorrected, unsigned *pending, unsigned *failed)
{
	ENTER_WHOLE();
	if (SETTING("mig") || machine_model(device->gpu)->major < 8)
		return NVML_ERROR_NOT_SUPPORTED;
	*corrected = *uncorrected = SETTING("remapped");
	*pending = SETTING("remap_pending");
	*failed = SETTING("remap_failed");
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *info)
{
	ENTER_WHOLE();
	if (!machine_model(device->gpu)->has_fabric)
		return NVML_ERROR_NOT_SUPPORTED;
	info->state = (nvmlGpuFabricState_t)machine_number(device->gpu, "fabric_state",
							   NVML_GPU_FABRIC_STATE_COMPLETED);
	if (machine_is_registering(device->gpu))
		info->state = NVML_GPU_FABRIC_STATE_IN_PROGRESS;
	info->status = SETTING("fabric_status");
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
						     nvmlProcessInfo_t *infos)
{
	unsigned room = *count;

	ENTER_DEVICE();
	*count = SETTING("processes");
	if (*count > room)
		return NVML_ERROR_INSUFFICIENT_SIZE;
	for (unsigned i = 0; i < *count; i++)
		infos[i] = (nvmlProcessInfo_t){ .pid = 4000 + i };
	return NVML_SUCCESS;
}
#endif
