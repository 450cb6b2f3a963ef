// SPDX-License-Identifier: GPL-2.0
// The tree of `softib OBJECT VERB`. An object describes its verbs here, as data, and main.cpp
// lists the objects. Only command.cpp pays for compiling CLI11.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace softib {

// What the user typed after the verb, by the names that the command gave.
struct Arguments {
    bool json = false;
    bool details = false;
    std::map<std::string, std::string> values;

    std::optional<std::string> find(const std::string& name) const;
    const std::string& text(const std::string& name) const;
    // The range is the caller's to check.
    unsigned number(const std::string& name) const;
    unsigned number(const std::string& name, unsigned fallback) const;
};

// Known by its place: the FILE of `fabric check FILE`.
struct Operand {
    std::string name;
    std::string help;
    bool optional = false;  // only at the end, and where there are no keywords
};

// An optional pair of words after the operands: `radix PORTS`. One with no `value` stands alone.
// One that is spelled as an option, like `-w FILE`, may also come before the operands.
struct Keyword {
    std::string name;
    std::string value;
    std::string help;
};

// Has either subcommands or `run`, which fails by throwing Error.
struct Command {
    std::string name;
    std::string summary;
    std::vector<Command> subcommands = {};
    std::vector<Operand> operands = {};
    std::vector<Keyword> keywords = {};
    void (*run)(const Arguments&) = nullptr;
};

struct Invocation {
    const Command* verb;
    std::string path;  // as in "cable add"
    Arguments arguments;
};

// Reads a command that has no options, without running it.
Invocation parse_command(const Command& root, std::span<const std::string> words);

bool is_option(const std::string& word);

// Runs the command that `words` name, or prints the help that they ask for.
void dispatch(const Command& root, std::span<char* const> words);

}  // namespace softib
