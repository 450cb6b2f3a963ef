// SPDX-License-Identifier: GPL-2.0
// An allocator that fails beyond 1 MiB, to test running out of memory. A sanitized program cannot
// start under `ulimit -v`.
#include <malloc.h>

#include <cstdlib>
#include <new>

namespace {

constexpr size_t heap_bytes = size_t{1} << 20;
size_t used_bytes = 0;

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t& /*unused*/) noexcept {
    void* memory = used_bytes + bytes <= heap_bytes ? std::malloc(bytes) : nullptr;
    used_bytes += malloc_usable_size(memory);
    return memory;
}

void* operator new(size_t bytes) {
    void* memory = operator new(bytes, std::nothrow);
    if (memory == nullptr) {
        if (const std::new_handler handler = std::get_new_handler()) {
            handler();
        }
        throw std::bad_alloc();
    }
    return memory;
}

void operator delete(void* memory) noexcept {
    used_bytes -= malloc_usable_size(memory);
    std::free(memory);
}

void operator delete(void* memory, size_t /*bytes*/) noexcept {
    operator delete(memory);
}
