// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The provider's locks, which need only libc.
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

// kOne is for a thread domain or a single-threaded CQ, where the user guarantees that only one
// thread uses a queue at a time.
enum class Threads : bool { kMany, kOne };

// A mutex that does nothing for Threads::kOne.
class QueueMutex {
public:
    void set_threads(Threads threads) { threads_ = threads; }

    void lock() {
        if (threads_ == Threads::kMany) [[likely]] {
            mutex_.lock();
        }
    }

    void unlock() {
        if (threads_ == Threads::kMany) [[likely]] {
            mutex_.unlock();
        }
    }

private:
    Threads threads_ = Threads::kMany;
    Mutex mutex_;
};

}  // namespace softib
