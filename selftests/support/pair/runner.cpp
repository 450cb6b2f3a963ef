// SPDX-License-Identifier: GPL-2.0
// Runs a test's body as requester and as responder, and merges their verdicts.
#include "support/pair/runner.hpp"

#include <sys/wait.h>

#include <csignal>
#include <memory>

namespace softib::test {
namespace {

constexpr std::string_view kSkipMark = "skip: ";

struct Side {
    Side(Channel channel, const PortConfig& port_config)
        : channel(std::move(channel)), device(port_config) {}

    Channel channel;
    Device device;
};

std::unique_ptr<Side> local_side;
std::unique_ptr<Side> threaded_side;
thread_local Side* current_side;

void enter(Side& side) {
    current_side = &side;
    use_device(side.device);
}

std::string attempt(const std::function<void()>& body) {
    try {
        body();
        // Neither side sends its verdict before the other has finished the body.
        barrier();
    } catch (const PeerLeft&) {
        return "";
    } catch (const Skip& skip) {
        return std::string(kSkipMark) + skip.what();
    } catch (const std::exception& error) {
        return (is_requester() ? "requester: " : "responder: ") + std::string(error.what());
    }
    return "";
}

Verdict run_side(const std::function<void()>& body) {
    const std::string mine = attempt(body);
    std::string theirs;
    try {
        theirs = channel().finish(mine);
    } catch (const std::exception& error) {
        theirs = error.what();
    }

    Verdict verdict;
    for (const std::string& text : {mine, theirs}) {
        if (text.starts_with(kSkipMark)) {
            verdict.skip = text.substr(kSkipMark.size());
        } else if (!text.empty()) {
            verdict.failure += text + "\n";
        }
    }
    return verdict;
}

}  // namespace

void start_one_side(Channel channel) {
    SharedOptions& shared = options();
    const SharedOptions theirs = channel.exchange(shared);
    if (channel.role() == Role::kResponder) {
        shared = theirs;
    }
    local_side = std::make_unique<Side>(std::move(channel), options().local);
    enter(*local_side);
}

void start_both_sides() {
    auto [requester, responder] = Channel::pair();
    local_side = std::make_unique<Side>(std::move(requester), options().local);
    threaded_side = std::make_unique<Side>(std::move(responder), options().peer);
    enter(*local_side);
}

Verdict run_on_both_sides(const std::function<void()>& body) {
    std::jthread responder;
    if (threaded_side) {
        responder = std::jthread([&] {
            enter(*threaded_side);
            run_side(body);
        });
    }
    return run_side(body);
}

Channel& channel() {
    return current_side->channel;
}

Child::Child(const std::function<void(Channel&)>& body, std::pair<Channel, Channel> ends)
    : channel_(std::move(ends.first)), pid_(checked(fork(), "fork")) {
    if (pid_ != 0) {
        return;
    }
    try {
        const Device own(device().port_config());
        use_device(own);
        body(ends.second);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "the child process: %s\n", error.what());
        _exit(1);
    }
    _exit(0);
}

Child::~Child() {
    if (pid_ != 0) {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

void Child::join() {
    int status = 0;
    await("the child process to end",
          [&] { return checked(waitpid(pid_, &status, WNOHANG), "waitpid") != 0; });
    pid_ = 0;
    if (status != 0) {
        throw std::runtime_error("the child process failed");
    }
}

}  // namespace softib::test
