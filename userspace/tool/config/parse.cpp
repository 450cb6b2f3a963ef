// SPDX-License-Identifier: GPL-2.0
// Parses each line of a configuration file as a `softib` or `rdma` command, and checks its
// arguments.
#include "config/parse.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "config/rdma_link.hpp"
#include "config/tokenize.hpp"
#include "module/module.hpp"
#include "topology/plan.hpp"
#include "util/files.hpp"
#include "util/out_of_memory.hpp"
#include "util/text.hpp"
#include "util/text_file.hpp"

namespace softib {
namespace {

// Keeps only the verbs that the file may use: those that removing the file's nodes undoes.
Command with_config_verbs(Command object) {
    return with_verbs(std::move(object), {"add", "set"});
}

const Command& grammar() {
    static const Command root{
        .name = {},
        .summary = {},
        .subcommands = {
            rdma_program(),
            {.name = "softib",
             .summary = {},
             .subcommands = {with_config_verbs(switch_object()), with_config_verbs(hca_object()),
                             with_config_verbs(router_object()), with_config_verbs(cable_object()),
                             with_config_verbs(port_object()), with_config_verbs(qos_object()),
                             with_config_verbs(route_object()),
                             with_verbs(fabric_object(), {"up"})}}}};
    return root;
}

std::string path_from(const std::string& source, const std::string& path) {
    return std::filesystem::path(source).parent_path() / path;
}

// `fabric up` is not checked by a dry run, because the verb would read its topology file.
void check_fabric_step(Step& step, const std::string& source) {
    Arguments& arguments = step.invocation.arguments;
    const std::string file = arguments.text("FILE");
    if (file == "-" || file.empty()) {
        throw Error("a fabric needs the name of a topology file, not {}", quote(file));
    }
    to_bit_rate(arguments.find("rate").value_or("off"));
    step.creates = ObjectType::Fabric;
    step.name = to_name(arguments.find("name").value_or(fabric_name_for(file)));
    arguments.values["FILE"] = path_from(source, file);
    if (const auto config = arguments.find("opensm-config")) {
        arguments.values["opensm-config"] = path_from(source, *config);
    }
}

void check_command_step(Step& step) {
    static const std::map<std::string, ObjectType> created_by{
        {"rdma link add", ObjectType::Hca},
        {"softib hca add", ObjectType::Hca},
        {"softib switch add", ObjectType::Switch},
        {"softib router add", ObjectType::Router}};
    const auto& [verb, path, arguments] = step.invocation;
    DryRun::check(*verb, arguments);
    if (const auto found = created_by.find(path); found != created_by.end()) {
        step.creates =
            arguments.find("type") == roce_link_type ? ObjectType::RoceLink : found->second;
        step.name = arguments.text("NAME");
    }
}

Step parse_step(size_t number, const std::vector<std::string>& words, const std::string& source) {
    Step step{.line = number, .invocation = parse_command(grammar(), words)};
    if (step.invocation.path == "softib fabric up") {
        check_fabric_step(step, source);
    } else {
        check_command_step(step);
    }
    if (const auto key = step.invocation.arguments.find("key")) {
        step.invocation.arguments.values["key"] = path_from(source, *key);
    }
    return step;
}

bool has_blank_or_quote_lookalike(std::string_view text) {
    for (; !text.empty(); text.remove_prefix(1)) {
        const Lookalike* found = lookalike_at(text);
        if (found != nullptr && (found->is_blank() || found->is_quote())) {
            return true;
        }
    }
    return false;
}

// Parses the line without replacing its lookalikes, because a description or a file name may hold
// any character. Returns nothing if the line is then invalid. A netdev's name with a lookalike of a
// blank or a quote counts as invalid, since the netdev cannot be looked up yet.
std::optional<Step> parse_literally(size_t number, std::string_view line,
                                    const std::string& source) {
    try {
        Step step = parse_step(number, split_words(line), source);
        const std::string netdev = step.invocation.arguments.find("netdev").value_or("");
        return has_blank_or_quote_lookalike(netdev) ? std::nullopt : std::optional(std::move(step));
    } catch (const Error&) {
        return std::nullopt;
    }
}

// Warns of the first lookalike outside a comment. `ascii` is `line` with its lookalikes replaced.
void warn_of_kept_lookalike(Config& config, size_t number, std::string_view line,
                            std::string_view ascii) {
    const std::string_view command = without_comment(line);
    const size_t at = std::ranges::mismatch(command, ascii).in1 - command.begin();
    if (const Lookalike* kept = lookalike_at(command.substr(at))) {
        config.warnings.push_back(
            fmt::format("{}: line {}: warning: {} is taken as part of a word; if that is meant, "
                        "put the word in straight quotes",
                        config.source, number, kept->name));
    }
}

void parse_line(Config& config, size_t number, std::string_view line) {
    const std::string ascii = replace_lookalikes(line);
    if (ascii != line) {
        if (auto step = parse_literally(number, line, config.source)) {
            warn_of_kept_lookalike(config, number, line, ascii);
            config.steps.push_back(std::move(*step));
            return;
        }
    }
    if (const std::vector<std::string> words = split_words(ascii); !words.empty()) {
        config.steps.push_back(parse_step(number, words, config.source));
    }
}

bool starts_command(std::string_view text) {
    const std::string ascii = replace_lookalikes(text);
    for (const std::string_view word : split(ascii, " \t")) {
        if (!word.empty()) {
            return word == "softib" || word == "rdma";
        }
    }
    return false;
}

}  // namespace

Config parse_config(std::string_view bytes, const std::string& source) {
    if (bytes.size() > max_config_bytes) {
        throw Error("{}: larger than the limit of {} MiB", source, max_config_bytes >> 20);
    }
    std::string storage;
    const std::string_view text = decode(bytes, source, storage);
    Config config{.source = source};
    for_each_line(text, starts_command, [&](size_t number, std::string_view line) {
        try {
            parse_line(config, number, line);
        } catch (const Error& error) {
            config.at(number, [&] { throw Error("{}{}", error.what(), encoding_hint(line)); });
        }
    });
    return config;
}

Config read_config_file(const std::string& path) {
    const std::string bytes = read_file(path, max_config_bytes);
    return working_on(path, [&] { return parse_config(bytes, path); });
}

}  // namespace softib
