/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/fakes/tensor_map.h"

#include <stdint.h>

/* By number, since headers before 12.8 have no names for them. */
enum { U4_ALIGN8B = 13, U4_ALIGN16B, U6_ALIGN16B };
enum { ATOM_32B = 4, ATOM_32B_FLIP_8B, ATOM_64B };

unsigned tiled_element_bits(CUtensorMapDataType type)
{
	static const unsigned bits[] = {
		8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6
	};

	return (unsigned)type <= U6_ALIGN16B ? bits[type] : 0;
}

static bool is_gapped(const struct tiled *map)
{
	return (int)map->tensorDataType == U4_ALIGN16B || (int)map->tensorDataType == U6_ALIGN16B;
}

static unsigned alignment(const struct tiled *map)
{
	return map->interleave == CU_TENSOR_MAP_INTERLEAVE_32B || is_gapped(map) ? 32 : 16;
}

static bool tensor_is_valid(const struct tiled *map)
{
	unsigned lowest_rank = map->interleave == CU_TENSOR_MAP_INTERLEAVE_NONE ? 1 : 3;

	if (!tiled_element_bits(map->tensorDataType) || map->tensorRank < lowest_rank ||
	    map->tensorRank > 5 || (uintptr_t)map->globalAddress % alignment(map))
		return false;
	for (unsigned i = 0; i < map->tensorRank; i++)
		if (map->globalDim[i] == 0 || map->globalDim[i] > 1ULL << 32)
			return false;
	if ((is_gapped(map) && map->globalDim[0] % 128) ||
	    ((int)map->tensorDataType == U4_ALIGN8B && map->globalDim[0] % 2))
		return false;
	for (unsigned i = 0; i + 1 < map->tensorRank; i++)
		if (map->globalStrides[i] % alignment(map) || map->globalStrides[i] >= 1ULL << 40)
			return false;
	return true;
}

static bool box_is_valid(const struct tiled *map)
{
	const bool plain = map->interleave == CU_TENSOR_MAP_INTERLEAVE_NONE;
	const uint64_t bits = (uint64_t)map->boxDim[0] * tiled_element_bits(map->tensorDataType);
	const unsigned span = map->swizzle == CU_TENSOR_MAP_SWIZZLE_32B	  ? 32
			      : map->swizzle == CU_TENSOR_MAP_SWIZZLE_64B ? 64
									  : 128;

	for (unsigned i = 0; i < map->tensorRank; i++) {
		if (map->boxDim[i] == 0 || map->boxDim[i] > 256)
			return false;
		if (!(i == 0 && plain) &&
		    (map->elementStrides[i] == 0 || map->elementStrides[i] > 8))
			return false;
	}
	if ((plain && bits % 128) || (is_gapped(map) && map->boxDim[0] != 128))
		return false;
	return !plain || map->swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || bits / 8 <= span;
}

static bool modes_are_valid(const struct tiled *map)
{
	const int type = (int)map->tensorDataType, swizzle = (int)map->swizzle;
	const bool is_float = type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16 && type < U4_ALIGN8B;

	if (map->interleave == CU_TENSOR_MAP_INTERLEAVE_32B && swizzle != CU_TENSOR_MAP_SWIZZLE_32B)
		return false;
	if (type == U6_ALIGN16B && map->interleave != CU_TENSOR_MAP_INTERLEAVE_NONE)
		return false;
	if (is_gapped(map) && swizzle != CU_TENSOR_MAP_SWIZZLE_NONE &&
	    swizzle != CU_TENSOR_MAP_SWIZZLE_128B && swizzle != ATOM_32B &&
	    !(type == U6_ALIGN16B && swizzle == ATOM_64B))
		return false;
	return map->oobFill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || is_float;
}

bool tiled_is_valid(const struct tiled *map)
{
	return tensor_is_valid(map) && box_is_valid(map) && modes_are_valid(map);
}
