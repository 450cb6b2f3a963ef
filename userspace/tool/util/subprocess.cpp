// SPDX-License-Identifier: GPL-2.0
// Starts child processes whose standard streams are files in memory.
#include "util/subprocess.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "util/descriptor.hpp"
#include "util/out_of_memory.hpp"

namespace softib {
namespace {

// A memfd. Unlike a pipe it never fills up, so neither process blocks on the other.
class MemoryFile : public Descriptor {
public:
    explicit MemoryFile(std::string_view bytes = {})
        : Descriptor(memfd_create("softib", MFD_CLOEXEC), "memfd_create") {
        if (!bytes.empty() && pwrite(get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
            throw Error("cannot hold {} bytes for another process", bytes.size());
        }
    }

    std::string contents() const {
        std::string bytes(std::max<off_t>(lseek(get(), 0, SEEK_END), 0), '\0');
        if (pread(get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
            throw Error("cannot read what another process wrote");
        }
        return bytes;
    }
};

ProcessResult wait_for_child(pid_t child, const MemoryFile& output, const MemoryFile& errors) {
    int status = 0;
    if (waitpid(child, &status, 0) < 0) {
        throw Error("waitpid failed: {}", std::strerror(errno));
    }
    std::string error_text = errors.contents();
    std::ranges::replace(error_text, '\n', ' ');
    error_text.erase(error_text.find_last_not_of(' ') + 1);
    if (error_text.empty() && status != 0) {
        error_text = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                         : fmt::format("exit status {}", WEXITSTATUS(status));
    }
    return {status == 0, output.contents(), error_text};
}

}  // namespace

ProcessResult run_in_child(const std::function<void()>& body, unsigned timeout_seconds) {
    const MemoryFile output;
    const MemoryFile errors;
    std::fflush(stdout);
    const pid_t child = fork();
    if (child < 0) {
        throw Error("fork failed: {}", std::strerror(errno));
    }
    if (child == 0) {
        dup2(output.get(), STDOUT_FILENO);
        dup2(errors.get(), STDERR_FILENO);
        alarm(timeout_seconds);
        try {
            body();
        } catch (const std::exception& error) {
            std::fputs(message_of(error), stderr);
            _exit(1);
        }
        _exit(std::fflush(stdout) == 0 ? 0 : 1);
    }
    return wait_for_child(child, output, errors);
}

std::optional<ProcessResult> run_program(std::vector<std::string> words, std::string_view input) {
    const std::array<MemoryFile, 3> streams{MemoryFile(input), MemoryFile(), MemoryFile()};
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int number = 0; number < std::ssize(streams); number++) {
        posix_spawn_file_actions_adddup2(&actions, streams[number].get(), number);
    }
    pid_t child = 0;
    const int error =
        posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error == ENOENT) {
        return std::nullopt;
    }
    if (error != 0) {
        throw Error("cannot run {}: {}", words[0], std::strerror(error));
    }
    return wait_for_child(child, streams[STDOUT_FILENO], streams[STDERR_FILENO]);
}

}  // namespace softib
