// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Allocates and frees verbs objects, without exceptions and without libstdc++'s allocator.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace softib {

struct Dispose {
    // Preserves errno, because a failing verb sets it before its objects are freed.
    template <class T>
    void operator()(T* object) const {
        const int error = errno;
        std::destroy_at(object);
        std::free(object);
        errno = error;
    }
};
inline constexpr Dispose dispose;

template <class T>
using Owned = std::unique_ptr<T, Dispose>;

// A zeroed T, or null with errno set.
template <class T>
Owned<T> allocate() {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    void* memory = std::calloc(1, sizeof(T));
    return Owned<T>(memory ? std::construct_at(static_cast<T*>(memory)) : nullptr);
}

// Sets errno and returns null, for a verb that returns a pointer.
inline std::nullptr_t fail(int error) {
    errno = error;
    return nullptr;
}

// Waits until the program has acknowledged every event that the kernel reported. An event points at
// its CQ, QP or SRQ, which therefore must not be freed sooner.
template <class Object>
void wait_for_event_acks(Object& object, const std::uint32_t& acknowledged,
                         std::uint32_t reported) {
    pthread_mutex_lock(&object.mutex);
    while (reported != 0 && acknowledged != reported) {
        pthread_cond_wait(&object.cond, &object.mutex);
    }
    pthread_mutex_unlock(&object.mutex);
}

}  // namespace softib
