// SPDX-License-Identifier: GPL-2.0
// Keeps a signal from ending the tool between two steps of one change.
#pragma once

#include <algorithm>
#include <array>
#include <csignal>

namespace softib {

// Blocks the terminating signals, so that completed steps can be undone before the process ends.
class BlockedSignals {
public:
    BlockedSignals() {
        sigset_t blocked;
        sigemptyset(&blocked);
        for (const int signal : signals) {
            sigaddset(&blocked, signal);
        }
        sigprocmask(SIG_BLOCK, &blocked, &before_);
    }
    BlockedSignals(const BlockedSignals&) = delete;
    BlockedSignals& operator=(const BlockedSignals&) = delete;
    ~BlockedSignals() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

    static bool any_arrived() {
        sigset_t pending;
        sigpending(&pending);
        return std::ranges::any_of(signals,
                                   [&](int signal) { return sigismember(&pending, signal) == 1; });
    }

private:
    static constexpr std::array signals{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

    sigset_t before_{};
};

}  // namespace softib
