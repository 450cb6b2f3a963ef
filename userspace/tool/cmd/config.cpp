// SPDX-License-Identifier: GPL-2.0
// `softib config`: checks, applies and undoes a configuration file.
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "cli/json.hpp"
#include "cli/key.hpp"
#include "cmd/objects.hpp"
#include "config/apply.hpp"
#include "config/names.hpp"
#include "util/out_of_memory.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr const char* default_path = "/etc/softib.conf";
constexpr std::chrono::seconds netdev_timeout{60};

Config read(const Arguments& arguments) {
    Config config = read_config_file(arguments.find("FILE").value_or(default_path));
    for (const std::string& warning : config.warnings) {
        report(warning);
    }
    return config;
}

// A key is usually readable only by root, and `config check` needs no privilege.
void check_keys(const Config& config) {
    for (const Step& step : config.steps) {
        const auto path = step.invocation.arguments.find("key");
        if (path && eaccess(path->c_str(), R_OK) != 0 && errno == EACCES) {
            report(fmt::format("{}: line {}: warning: {} is not checked: this user may not read it",
                               config.source, step.line, *path));
        } else if (path) {
            config.at(step.line, [&] { read_key_file(*path); });
        }
    }
}

void check(const Arguments& arguments) {
    const Config config = read(arguments);
    const uint64_t commands = config.steps.size();
    const uint64_t nodes = working_on(config.source, [&] { return check_names(config).size(); });
    check_keys(config);
    if (arguments.json) {
        Json json;
        json.set("commands", commands);
        json.set("nodes", nodes);
        fmt::print("{}\n", json.dump());
    } else {
        fmt::print("{}, {}\n", counted(commands, "command"), counted(nodes, "node"));
    }
}

void up(const Arguments& arguments) {
    const Config config = read(arguments);
    working_on(config.source, [&] { bring_up(config); });
}

void down(const Arguments& arguments) {
    take_down(read(arguments));
}

void wait(const Arguments& arguments) {
    const Config config = read(arguments);
    const auto deadline = std::chrono::steady_clock::now() + netdev_timeout;
    for (;;) {
        try {
            return require_netdevs(config);
        } catch (const Error& error) {
            if (std::chrono::steady_clock::now() >= deadline) {
                throw Error("{} after {} s", error.what(), netdev_timeout.count());
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
}

}  // namespace

Command config_object() {
    const Operand file{
        .name = "FILE", .help = fmt::format("By default {}", default_path), .optional = true};
    return {.name = "config",
            .summary = "The file of what to make at each boot",
            .subcommands = {
                {.name = "check",
                 .summary = "Check the file, and change nothing",
                 .operands = {file},
                 .run = check},
                {.name = "up",
                 .summary = "Make what the file describes, all or nothing",
                 .operands = {file},
                 .run = up},
                {.name = "down",
                 .summary = "Remove what the file describes",
                 .operands = {file},
                 .run = down},
                {.name = "wait",
                 .summary = fmt::format("Wait up to {} s for the netdevs that the file names",
                                        netdev_timeout.count()),
                 .operands = {file},
                 .run = wait},
            }};
}

}  // namespace softib
