// SPDX-License-Identifier: GPL-2.0
// Traces system calls with seccomp's user notifications.
#include "system_call_tracer.hpp"

#include <linux/filter.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <system_error>
#include <thread>

namespace softib::test {
namespace {

// From now on each system call of this thread waits for an answer on the returned descriptor.
// Returns a negative errno on failure.
int supervise_this_thread() {
    sock_filter notify = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    const sock_fprog program{1, &notify};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    const long listener =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    return listener < 0 ? -errno : static_cast<int>(listener);
}

seccomp_notif next_call(int listener) {
    seccomp_notif call{};
    while (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
        if (errno != EINTR) {
            throw std::system_error(errno, std::generic_category(), "awaiting a system call");
        }
    }
    return call;
}

void answer(int listener, const seccomp_notif& call, int error) {
    seccomp_notif_resp response{};
    response.id = call.id;
    response.error = -error;
    response.flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace

SystemCalls trace(const std::function<void()>& body, const Interceptor& interceptor) {
    std::atomic<int> listener = 0;
    std::atomic<bool> in_body = false;
    const std::jthread worker([&] {
        listener = supervise_this_thread();
        if (listener > 0) {
            in_body = true;
            body();
            in_body = false;
        }
    });
    while (listener == 0) {  // spin, because waking this thread would take a system call
        std::this_thread::yield();
    }
    if (listener < 0) {
        throw std::system_error(-listener, std::generic_category(), "installing a seccomp filter");
    }

    SystemCalls calls;
    calls.reserve(1024);  // the worker may be stopped inside the allocator
    for (bool exited = false; !exited;) {
        const seccomp_notif call = next_call(listener);
        int error = 0;
        if (in_body) {
            calls.push_back(call.data.nr);
            error = interceptor ? interceptor(call.data) : 0;
        }
        answer(listener, call, error);
        exited = call.data.nr == SYS_exit;
    }
    close(listener);
    return calls;
}

}  // namespace softib::test
