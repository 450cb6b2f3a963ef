// SPDX-License-Identifier: GPL-2.0
// Starts programs, polls for conditions and kills processes, with errors that name the cause.
#include "cluster/system.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <list>
#include <thread>

#include "util/blocked_signals.hpp"
#include "util/descriptor.hpp"
#include "util/files.hpp"
#include "util/subprocess.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr std::chrono::milliseconds poll_interval{50};
constexpr int exit_milliseconds = 30000;

// Opens the process before it is matched, so that its ID cannot pass to another one meanwhile.
std::list<Descriptor> kill_once(const std::function<bool(const std::string&)>& matches) {
    std::list<Descriptor> killed;
    for (const std::string& name : entries_of("/proc")) {
        const auto pid = parse_number(name);
        const long opened =
            pid && *pid != static_cast<uint64_t>(getpid()) ? syscall(SYS_pidfd_open, *pid, 0) : -1;
        if (opened < 0) {
            continue;
        }
        const Descriptor& process = killed.emplace_back(static_cast<int>(opened), "pidfd_open");
        if (!matches("/proc/" + name)) {
            killed.pop_back();
        } else if (syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0) != 0 &&
                   errno != ESRCH) {
            check_call(-1, "end process {}", name);
        }
    }
    return killed;
}

}  // namespace

std::string run_required(const std::vector<std::string>& words, std::string_view input) {
    const auto result = run_program(words, input);
    if (!result) {
        throw Error("the program {} is needed, and is not in PATH", words[0]);
    }
    if (!result->succeeded) {
        throw Error("{} failed: {}", words[0], result->error_text);
    }
    return result->output;
}

void ip(const std::string& netns, const std::string& commands) {
    std::vector<std::string> words{"ip", "-batch", "-"};
    if (!netns.empty()) {
        words.insert(words.begin() + 1, {"-netns", netns});
    }
    run_required(words, commands);
}

void exec_program(std::vector<std::string> words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    execvp(pointers[0], pointers.data());
    throw Error("cannot run {}: {}", quote(words[0]), std::strerror(errno));
}

std::optional<FileIdentity> identity_of(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0
               ? std::optional(FileIdentity(status.st_dev, status.st_ino))
               : std::nullopt;
}

void require_uninterrupted() {
    if (BlockedSignals::any_arrived()) {
        throw Error("interrupted");
    }
}

bool await(std::chrono::seconds limit, const std::function<bool()>& is_done) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!is_done()) {
        require_uninterrupted();
        if (std::chrono::steady_clock::now() >= deadline) {
            return false;
        }
        std::this_thread::sleep_for(poll_interval);
    }
    return true;
}

void kill_processes(const std::function<bool(const std::string&)>& matches) {
    for (std::list<Descriptor> killed; !(killed = kill_once(matches)).empty();) {
        for (const Descriptor& process : killed) {
            pollfd exit{.fd = process.get(), .events = POLLIN, .revents = 0};
            if (poll(&exit, 1, exit_milliseconds) == 0) {
                throw Error("a process has not ended {} s after SIGKILL", exit_milliseconds / 1000);
            }
        }
    }
}

}  // namespace softib
