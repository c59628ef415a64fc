/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libcuda, as cuda.h describes it. Device memory is host memory, and the two kernels are acted out
 * in C: their PTX is saved beside the library for ptxas, but never run. Keys: `memory`, `mix` and
 * `round_trip` (wrong; the kernels also endless or an error code; round_trip also late), and
 * `encode` (lenient). With OLD_DRIVER it lacks cuTensorMapEncodeTiled.
 */
#include <cuda.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fakes/machine.h"
#include "tests/fakes/tensor_map.h"

#define ALLOCATIONS_MAX 64

struct CUctx_st {
	int gpu;
	CUresult stream; /* what a query gives */
};

struct CUfunc_st {
	const char *name;
	CUresult (*run)(const unsigned grid[2], unsigned threads, void **parameters);
};

struct CUmod_st {
	const char *ptx;
};

static struct CUctx_st contexts[MACHINE_GPUS_MAX], *current;
static int visible;
static struct {
	char *at;
	size_t size;
} allocations[ALLOCATIONS_MAX];
static size_t allocation_count;

#define ENTER_DEVICE(ordinal)                                                                      \
	do {                                                                                       \
		if (!visible)                                                                      \
			return CUDA_ERROR_NOT_INITIALIZED;                                         \
		if ((ordinal) < 0 || (ordinal) >= visible)                                         \
			return CUDA_ERROR_INVALID_DEVICE;                                          \
		ENTER(contexts[ordinal].gpu);                                                      \
	} while (0)

#define ENTER_CONTEXT()                                                                            \
	do {                                                                                       \
		if (!current)                                                                      \
			return CUDA_ERROR_INVALID_CONTEXT;                                         \
		ENTER(current->gpu);                                                               \
	} while (0)

/* NULL unless all of the range is allocated. */
static void *host_of(CUdeviceptr address, size_t size)
{
	for (size_t i = 0; i < allocation_count; i++) {
		CUdeviceptr start = (uintptr_t)allocations[i].at;

		if (address >= start && address + size <= start + allocations[i].size)
			return allocations[i].at + (address - start);
	}
	return NULL;
}

static int find_gpu(const char *id, size_t length)
{
	for (int gpu = 0; gpu < machine_gpus(); gpu++) {
		const long slices = machine_number(gpu, "mig", 0);
		char uuid[64];

		for (int slice = slices > 0; machine_shows(gpu) && slice <= slices; slice++) {
			machine_uuid(gpu, slice, uuid, sizeof(uuid));
			if (strlen(uuid) == length && strncmp(uuid, id, length) == 0)
				return gpu;
		}
	}
	return NO_GPU;
}

CUresult cuInit(unsigned flags)
{
	const char *ids = getenv("CUDA_VISIBLE_DEVICES");
	int count = 0;

	for (int gpu = 0; !ids && gpu < machine_gpus(); gpu++)
		if (machine_shows(gpu))
			contexts[count++].gpu = gpu;
	/* The list ends at the first id that names no GPU. */
	while (ids && count < MACHINE_GPUS_MAX &&
	       (contexts[count].gpu = find_gpu(ids, strcspn(ids, ","))) != NO_GPU) {
		count++;
		ids = strchr(ids, ',') ? strchr(ids, ',') + 1 : NULL;
	}
	ENTER(count ? contexts[0].gpu : NO_GPU);
	machine_open_all();
	for (int i = 0; i < count; i++)
		if (machine_is_registering(contexts[i].gpu))
			return CUDA_ERROR_SYSTEM_NOT_READY;
	puts("fake libcuda: real libraries print here too");
	fflush(stdout);
	visible = count;
	return flags ? CUDA_ERROR_INVALID_VALUE : count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
	*name = error == CUDA_ERROR_ECC_UNCORRECTABLE ? "CUDA_ERROR_ECC_UNCORRECTABLE"
		: error == CUDA_ERROR_UNKNOWN	      ? "CUDA_ERROR_UNKNOWN"
						      : NULL;
	return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
	ENTER_DEVICE(ordinal);
	*device = ordinal;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	ENTER_DEVICE(device);
	if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
		*value = machine_model(contexts[device].gpu)->major;
	else if (attribute == CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED &&
		 machine_number(NO_GPU, "cuda", 13000) >= 12000)
		*value = machine_model(contexts[device].gpu)->major >= 9;
	else
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	ENTER_DEVICE(device);
	*context = &contexts[device];
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
	current = context;
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
	void *memory;

	ENTER_CONTEXT();
	if (!size)
		return CUDA_ERROR_INVALID_VALUE;
	if (allocation_count == ALLOCATIONS_MAX || posix_memalign(&memory, 256, size) != 0)
		return CUDA_ERROR_OUT_OF_MEMORY;
	allocations[allocation_count].at = memory;
	allocations[allocation_count++].size = size;
	*address = (uintptr_t)memory;
	return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size)
{
	unsigned char *memory = host_of(to, size);

	ENTER_CONTEXT();
	if (!memory)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(memory, from, size);
	if (machine_is(current->gpu, "memory", "wrong"))
		memory[size - 1] ^= 0x10;
	return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size)
{
	const void *memory = host_of(from, size);

	ENTER_CONTEXT();
	if (!memory)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(to, memory, size);
	return CUDA_SUCCESS;
}

/* What the fake keeps in the opaque descriptor: enough for two dimensions. */
struct encoded {
	uint64_t magic;
	CUdeviceptr address;
	uint64_t row_bytes, rows, stride, box_bytes, box_rows;
};

#define ENCODED_MAGIC 0x74656e736f72

#ifndef OLD_DRIVER
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
				void *address, const cuuint64_t *dims, const cuuint64_t *strides,
				const cuuint32_t *box, const cuuint32_t *steps,
				CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
				CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
	const struct tiled tiled = { type, rank,  address,    dims,    strides,
				     box,  steps, interleave, swizzle, fill };
	const uint64_t size = tiled_element_bits(type) / 8;

	ENTER_CONTEXT();
	if (machine_model(current->gpu)->major < 9)
		return CUDA_ERROR_NOT_SUPPORTED;
	if ((uintptr_t)map % 64 || promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B ||
	    (!tiled_is_valid(&tiled) && !machine_is(current->gpu, "encode", "lenient")))
		return CUDA_ERROR_INVALID_VALUE;
	memset(map, 0, sizeof(*map));
	if (rank == 2)
		memcpy(map,
		       &(struct encoded){ ENCODED_MAGIC, (uintptr_t)address, dims[0] * size,
					  dims[1], strides[0], box[0] * size, box[1] },
		       sizeof(struct encoded));
	return CUDA_SUCCESS;
}
#endif

static CUresult run_mix(const unsigned grid[2], unsigned threads, void **parameters)
{
	const size_t count = (size_t)grid[0] * threads;
	uint32_t *words = host_of(*(CUdeviceptr *)parameters[0], count * sizeof(*words));

	if (!words)
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	for (size_t i = 0; i < count; i++)
		words[i] = words[i] * 1664525 + (uint32_t)i;
	words[count / 2] ^= machine_is(current->gpu, "mix", "wrong");
	return CUDA_SUCCESS;
}

/* The kernel moves 32 x 32 words for each block, and waits for exactly that many bytes. */
static char *tensor_of(const struct encoded *map, const unsigned grid[2])
{
	if (map->magic != ENCODED_MAGIC || map->box_bytes != 128 || map->box_rows != 32 ||
	    map->row_bytes < grid[0] * 128ULL || map->rows < grid[1] * 32ULL)
		return NULL;
	return host_of(map->address, map->rows * map->stride);
}

static CUresult run_round_trip(const unsigned grid[2], unsigned threads, void **parameters)
{
	const size_t blocks = (size_t)grid[0] * grid[1];
	uint32_t *arrived = host_of(*(CUdeviceptr *)parameters[2], blocks * sizeof(*arrived));
	struct encoded from_map, to_map;
	char *from, *to;

	memcpy(&from_map, parameters[0], sizeof(from_map));
	memcpy(&to_map, parameters[1], sizeof(to_map));
	from = tensor_of(&from_map, grid);
	to = tensor_of(&to_map, grid);
	if (!from || !to || !arrived || threads != 1)
		return CUDA_ERROR_ILLEGAL_INSTRUCTION;
	for (size_t row = 0; row < grid[1] * 32ULL; row++)
		memcpy(to + row * to_map.stride, from + row * from_map.stride, grid[0] * 128ULL);
	for (size_t block = 0; block < blocks; block++)
		arrived[block] = block || !machine_is(current->gpu, "round_trip", "late");
	if (machine_is(current->gpu, "round_trip", "wrong"))
		to[to_map.stride] ^= 1;
	return CUDA_SUCCESS;
}

static long number_after(const char *text, const char *label)
{
	return strstr(text, label) ? strtol(strstr(text, label) + strlen(label), NULL, 10) : -1;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	static struct CUmod_st loaded;
	const long target = number_after(image, ".target sm_");

	ENTER_CONTEXT();
	if (target < 0 || target / 10 > machine_model(current->gpu)->major)
		return CUDA_ERROR_INVALID_PTX;
	if (strstr(image, ".version 8.6") && machine_number(NO_GPU, "cuda", 13000) < 12070)
		return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
	loaded.ptx = image;
	*module = &loaded;
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	static struct CUfunc_st known[] = { { "mix", run_mix }, { "round_trip", run_round_trip } };
	char text[64];

	ENTER_CONTEXT();
	snprintf(text, sizeof(text), ".entry %s(", name);
	for (size_t i = 0; i < sizeof(known) / sizeof(known[0]); i++)
		if (strcmp(name, known[i].name) == 0 && strstr(module->ptx, text)) {
			snprintf(text, sizeof(text), "%s.ptx", name);
			if (machine_get(NO_GPU, "save_ptx"))
				machine_save(text, module->ptx);
			*function = &known[i];
			return CUDA_SUCCESS;
		}
	return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
			unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
			CUstream stream, void **parameters, void **extra)
{
	ENTER_CONTEXT();
	if (!grid_x || !grid_y || grid_z != 1 || !block_x || block_x > 1024 || block_y != 1 ||
	    block_z != 1 || shared || stream || extra)
		return CUDA_ERROR_INVALID_VALUE;
	/* A launch returns at once, and its failure shows later. */
	current->stream = machine_is(current->gpu, function->name, "endless")
				  ? CUDA_ERROR_NOT_READY
				  : (CUresult)machine_number(current->gpu, function->name, 0);
	if (current->stream == CUDA_SUCCESS)
		current->stream =
			function->run((unsigned[]){ grid_x, grid_y }, block_x, parameters);
	return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
	ENTER_CONTEXT();
	*stream = (CUstream)current;
	return flags > CU_STREAM_NON_BLOCKING ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
	if (!current || (stream && stream != (CUstream)current))
		return CUDA_ERROR_INVALID_CONTEXT;
	if (current->stream != CUDA_ERROR_NOT_READY)
		ENTER(current->gpu);
	return current->stream;
}

CUresult cuStreamSynchronize(CUstream stream)
{
	ENTER_CONTEXT();
	return cuStreamQuery(stream);
}
