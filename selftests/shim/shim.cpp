// SPDX-License-Identifier: GPL-2.0
#include "shim.hpp"

#include <zlib.h>

#include <cstdlib>
#include <map>
#include <random>
#include <string>
#include <utility>

extern "C" {
#include <linux/crc32.h>
#include <linux/libnvdimm.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "wire/vector.h"
}

namespace softib::shim {
namespace {

std::mt19937_64 generator;

// The module does this when it is loaded.
[[gnu::constructor]] void choose_vector_unit() {
    softib_vector_init();
}

bool is_refused(gfp_t flags) {
    return (flags & GFP_ATOMIC) && allocation_fails && allocation_fails();
}

}  // namespace

std::function<bool()> allocation_fails;
std::function<void(const void*, size_t)> on_write_back;

void seed_random(uint64_t seed) {
    generator.seed(seed);
}

}  // namespace softib::shim

u32 get_random_u32() {
    return static_cast<u32>(softib::shim::generator());
}

u64 get_random_u64() {
    return u64{get_random_u32()} << 32 | get_random_u32();
}

u64 siphash(const void* data, size_t len, const siphash_key_t* key) {
    std::string text(reinterpret_cast<const char*>(key), sizeof(*key));
    return std::hash<std::string>()(text.append(static_cast<const char*>(data), len));
}

void* kmalloc(size_t size, gfp_t flags) {
    return softib::shim::is_refused(flags) ? nullptr : malloc(size);
}

void* kcalloc(size_t count, size_t size, gfp_t flags) {
    return softib::shim::is_refused(flags) ? nullptr : calloc(count, size);
}

void kfree(const void* memory) {
    free(const_cast<void*>(memory));
}

void arch_wb_cache_pmem(void* address, size_t size) {
    if (softib::shim::on_write_back) {
        softib::shim::on_write_back(address, size);
    }
}

// zlib complements both ends, and takes a null pointer as a request for its seed.
u32 crc32_le(u32 crc, const void* data, size_t len) {
    return len ? ~static_cast<u32>(crc32_z(~crc, static_cast<const Bytef*>(data), len)) : crc;
}

struct shim_map : std::map<unsigned long, void*> {};

void xa_init_flags(xarray* xa, gfp_t flags) {
    *xa = {new shim_map, flags& XA_FLAGS_ALLOC1};
}

void xa_destroy(xarray* xa) {
    delete xa->map;
}

void* xa_load(xarray* xa, unsigned long index) {
    const auto found = xa->map->find(index);
    return found == xa->map->end() ? nullptr : found->second;
}

void* shim_xa_next(xarray* xa, unsigned long* index) {
    for (auto at = xa->map->lower_bound(*index); at != xa->map->end(); ++at) {
        if (at->second) {
            *index = at->first;
            return at->second;
        }
    }
    return nullptr;
}

void* xa_store(xarray* xa, unsigned long index, void* entry, gfp_t /*gfp*/) {
    return std::exchange((*xa->map)[index], entry);
}

void* xa_erase(xarray* xa, unsigned long index) {
    void* entry = xa_load(xa, index);
    xa->map->erase(index);
    return entry;
}

int xa_insert_bh(xarray* xa, unsigned long index, void* entry, gfp_t /*gfp*/) {
    return xa->map->emplace(index, entry).second ? 0 : -EBUSY;
}

int xa_alloc_cyclic_bh(xarray* xa, u32* index, void* entry, xa_limit limit, u32* next, gfp_t gfp) {
    const u32 lowest = std::max(limit.min, xa->lowest);
    for (u64 tries = u64{limit.max} - lowest + 1; tries; tries--) {
        *index = *next < lowest || *next > limit.max ? lowest : *next;
        *next = *index + 1;
        if (!xa_insert_bh(xa, *index, entry, gfp)) {
            return 0;
        }
    }
    return -EBUSY;
}
