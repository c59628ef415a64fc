// SPDX-License-Identifier: Apache-2.0
// Prints what PyTorch makes of the allocator variables in this process's environment: one
// "name value" line for each setting, or a status other than 0. PyTorch reads them only once.
//
// With -DGPU_BUILD it links the library that parses the device's keys too. Without, the arguments
// name those keys, which PyTorch then skips; that also turns on its check for unknown keys.
#include <c10/core/AllocatorConfig.h>
#ifdef GPU_BUILD
#include <c10/cuda/CUDAAllocatorConfig.h>
#include <c10/cuda/CUDACachingAllocator.h>
#endif

#include <iostream>

template <class Value> static void show(const char *name, Value value)
{
	std::cout << name << ' ' << value << '\n';
}

using Generic = c10::CachingAllocator::AcceleratorAllocatorConfig;

static void show_generic()
{
	std::string divisions;

	for (size_t each : Generic::roundup_power2_divisions())
		divisions += std::to_string(each) + '/';
	show("roundup_power2_divisions", divisions);
	show("expandable_segments", Generic::use_expandable_segments());
	show("garbage_collection_threshold", Generic::garbage_collection_threshold());
	show("large_segment_size_mb", Generic::large_segment_size() >> 20);
	show("max_non_split_rounding_mb", Generic::max_non_split_rounding_size() >> 20);
	show("max_split_size_mb", Generic::max_split_size() >> 20);
	show("pinned_max_cached_size_mb", Generic::pinned_max_cached_size() >> 20);
	show("pinned_max_round_threshold_mb", Generic::pinned_max_round_threshold() >> 20);
	show("pinned_use_background_threads", Generic::pinned_use_background_threads());
}

#ifdef GPU_BUILD
static void show_device()
{
	using Device = c10::cuda::CUDACachingAllocator::CUDAAllocatorConfig;
	auto reserve = [](const char *name) {
		return Device::expandable_segments_reserve_decision(name, size_t{ 80 } << 30)
			.reserve_bytes.value_or(0);
	};

	show("backend", c10::cuda::CUDACachingAllocator::name());
	show("expandable_segments_reserve", reserve(""));
	show("expandable_segments_reserve_by_class", reserve("comm"));
	show("graph_capture_record_stream_reuse", Device::graph_capture_record_stream_reuse());
	show("per_process_memory_fraction", Device::per_process_memory_fraction());
	show("pinned_free_catch_all", Device::pinned_free_catch_all());
	show("pinned_num_register_threads", Device::pinned_num_register_threads());
	show("pinned_reserve_segment_size_mb", Device::pinned_reserve_segment_size_mb());
	show("pinned_use_cuda_host_register", Device::pinned_use_cuda_host_register());
	show("release_lock_on_cudamalloc", Device::release_lock_on_cudamalloc());
	show("throw_on_cudamalloc_oom", Device::throw_on_cudamalloc_oom());
}
#endif

int main([[maybe_unused]] int argc, [[maybe_unused]] char **argv)
{
	std::cout.precision(17);
	try {
#ifdef GPU_BUILD
		show_device();
#else
		Generic::registerDeviceConfigParserHook([](const std::string &) {},
							{ argv + 1, argv + argc });
#endif
		show_generic();
	} catch (const std::exception &error) {
		std::cerr << error.what() << '\n';
		return 1;
	}
	return 0;
}
