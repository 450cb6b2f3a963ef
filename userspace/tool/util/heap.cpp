// SPDX-License-Identifier: GPL-2.0
// Populates the end of the heap.
#include "util/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

namespace softib {
namespace {

// Returns the present end of the heap.
char* configure_heap() {
    mallopt(M_TOP_PAD, 512 << 10);
    // Large blocks come from the heap too, so that their pages are used again once they are freed.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    return static_cast<char*>(sbrk(0));
}

}  // namespace

void prefault_heap() {
    static char* known_end = configure_heap();
    char* end = static_cast<char*>(sbrk(0));
    if (char* start = std::exchange(known_end, end); start < end) {
        start -= reinterpret_cast<uintptr_t>(start) % getpagesize();
        // If this fails, the pages are faulted in as usual.
        madvise(start, end - start, MADV_POPULATE_WRITE);
    }
}

}  // namespace softib
