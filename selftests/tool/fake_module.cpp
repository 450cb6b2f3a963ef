// SPDX-License-Identifier: GPL-2.0
// Records the tool's netlink requests, and answers its dumps.
#include "fake_module.hpp"

#include <linux/genetlink.h>

#include <algorithm>
#include <cerrno>

#include <gtest/gtest.h>

#include "cmd/objects.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

FakeModule* current = nullptr;

std::string attributes_of(Request& request) {
    const auto* start = reinterpret_cast<const char*>(request.header());
    return {start + NLMSG_HDRLEN + GENL_HDRLEN, start + request.header()->nlmsg_len};
}

}  // namespace

netlink::Socket::Socket(int /*protocol*/) : socket_(nullptr, nullptr) {}

// NOLINTBEGIN(readability-convert-member-functions-to-static): the tool declares them
netlink::Status netlink::Socket::request(Request request, const Visitor& /*visit*/,
                                         uint16_t /*flags*/) {
    if (request.header()->nlmsg_type == GENL_ID_CTRL) {
        return {.error = current == nullptr ? ENOENT : 0};
    }
    const auto command = static_cast<softib_command>(command_of(request));
    current->changes.push_back({command, attributes_of(request)});
    return current->refusals.contains(command) ? Status{EINVAL, current->refusals[command]}
                                               : Status{};
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the tool declares it
netlink::Status netlink::Socket::dump(Request request, const Visitor& visit) {
    for (auto& [command, reply] : current->replies) {
        if (command == command_of(request)) {
            visit(Reply(attributes_of(reply)));
        }
    }
    return {};
}
// NOLINTEND(readability-convert-member-functions-to-static)

FakeModule::FakeModule() {
    current = this;
}

FakeModule::~FakeModule() {
    current = nullptr;
}

Request& FakeModule::add_reply(softib_command command, std::string_view node) {
    return replies.emplace(command, new_request(command))->second.put_string(SOFTIB_A_NODE, node);
}

std::vector<softib_command> FakeModule::commands() const {
    std::vector<softib_command> all(changes.size());
    std::ranges::transform(changes, all.begin(), &Change::command);
    return all;
}

std::string run_tool(std::string_view line) {
    const Command root{.name = "softib",
                       .summary = {},
                       .subcommands = {switch_object(), hca_object(), cable_object(), port_object(),
                                       config_object()}};
    const auto parts = split(line, " ");
    std::vector<std::string> words(parts.begin(), parts.end());
    std::vector<char*> pointers(words.size());
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    std::string message;
    testing::internal::CaptureStdout();
    try {
        dispatch(root, pointers);
    } catch (const Error& error) {
        message = error.what();
    }
    return testing::internal::GetCapturedStdout() + message;
}

}  // namespace softib
