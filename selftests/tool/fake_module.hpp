// SPDX-License-Identifier: GPL-2.0
// A stand-in for the module. fake_module.cpp defines netlink::Socket in place of the tool's own, so
// that no command that runs within the tests' process reaches the kernel.
#pragma once

#include <map>

#include "module/module.hpp"

namespace softib {

class FakeModule {
public:
    struct Change {
        softib_command command;
        std::string bytes;

        Reply attributes() const { return Reply(bytes); }
    };

    // Serves every socket for as long as it exists.
    FakeModule();
    FakeModule(const FakeModule&) = delete;
    FakeModule& operator=(const FakeModule&) = delete;
    ~FakeModule();

    // Adds a reply about that node to the dump of `command`, and returns it for more attributes.
    Request& add_reply(softib_command command, std::string_view node);

    std::vector<softib_command> commands() const;

    std::vector<Change> changes;
    std::map<softib_command, std::string> refusals;  // the extended ACK of each command that fails
    std::multimap<softib_command, Request> replies;
};

// Runs `softib LINE`, whose words are separated by spaces. Returns its output, or its error.
std::string run_tool(std::string_view line);

}  // namespace softib
