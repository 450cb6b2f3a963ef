// SPDX-License-Identifier: GPL-2.0
// The command tree of `softib OBJECT VERB`. Each object describes its verbs with these structures,
// and main.cpp lists the objects. CLI11 is slow to compile, so only command.cpp includes it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace softib {

// The options, operands and keywords of a command line. `values` is indexed by the names of the
// verb's operands and keywords.
struct Arguments {
    bool json = false;
    bool details = false;
    std::map<std::string, std::string> values;
    std::vector<std::string> rest = {};  // the words for Command::rest

    std::optional<std::string> find(const std::string& name) const;
    const std::string& text(const std::string& name) const;
    // These accept any unsigned number; the caller checks the range.
    unsigned number(const std::string& name) const;
    unsigned number(const std::string& name, unsigned fallback) const;
};

// A positional argument, such as the FILE of `fabric check FILE`.
struct Operand {
    std::string name;
    std::string help;
    bool optional = false;  // allowed only at the end; it must be given if a keyword is
};

// An optional pair of words after the operands, such as `radix PORTS`. If `value` is empty, the
// keyword takes no value. A keyword that is spelled as an option, such as `-w FILE`, may also come
// before the operands.
struct Keyword {
    std::string name;
    std::string value;
    std::string help;
};

// A node of the command tree. It has either subcommands or `run`, which fails by throwing Error.
struct Command {
    std::string name;
    std::string summary;
    std::vector<Command> subcommands = {};
    std::vector<Operand> operands = {};
    std::vector<Keyword> keywords = {};
    std::optional<Operand> rest = {};  // takes all words after the operands, options too
    void (*run)(const Arguments&) = nullptr;
};

struct Invocation {
    const Command* verb;
    std::string path;  // as in "cable add"
    Arguments arguments;
};

// Parses a command without running it. Options such as -j are not allowed.
Invocation parse_command(const Command& root, std::span<const std::string> words);

// Returns `object` with no other subcommands than `verbs`.
Command with_verbs(Command object, std::initializer_list<std::string_view> verbs);

bool is_option(const std::string& word);

// Runs the command that `words` name, or prints the help that they ask for.
void dispatch(const Command& root, std::span<char* const> words);

}  // namespace softib
