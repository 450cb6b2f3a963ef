// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <pthread.h>

namespace softib {

// std::mutex would make every verbs program on the host load libstdc++. A spin lock would burn
// a whole time slice whenever its holder is preempted, which in a small VM is often.
class Mutex {
public:
    constexpr Mutex() = default;
    Mutex(const Mutex&) = delete;
    Mutex& operator=(const Mutex&) = delete;

    void lock() { pthread_mutex_lock(&mutex_); }
    void unlock() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

}  // namespace softib
