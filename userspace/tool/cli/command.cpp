// SPDX-License-Identifier: GPL-2.0
// Parses the command line against the command tree, prints help, and runs the verb. CLI11 handles
// subcommands and options; operands and `keyword VALUE` pairs are parsed here.
#include "cli/command.hpp"

#include <algorithm>
#include <limits>

#include <CLI/CLI.hpp>

#include "cli/completion.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

using Words = std::vector<std::string>;

constexpr int help_column = 22;

std::string keyword_usage(const Keyword& keyword) {
    return keyword.value.empty() ? keyword.name : keyword.name + " " + keyword.value;
}

const Keyword* find_keyword(const Command& command, const std::string& name) {
    const auto found = std::ranges::find(command.keywords, name, &Keyword::name);
    return found == command.keywords.end() ? nullptr : &*found;
}

bool takes_value(const Command& command, const std::string& name) {
    const Keyword* keyword = find_keyword(command, name);
    return keyword == nullptr || !keyword->value.empty();
}

// CLI11 does not support `keyword VALUE` pairs, so this formats the usage line and their list.
class Help : public CLI::Formatter {
public:
    Help(const Command& command, std::string path) : command_(command), path_(std::move(path)) {
        column_width(help_column);
    }

    std::string make_usage(const CLI::App*, std::string) const override {
        std::string usage = fmt::format("\nUsage: {} [OPTIONS]", path_);
        if (!command_.run) {
            usage += " COMMAND ...";
        }
        for (const Operand& operand : command_.operands) {
            usage += operand.optional ? " [" + operand.name + "]" : " " + operand.name;
        }
        for (const Keyword& keyword : command_.keywords) {
            usage += fmt::format(" [{}]", keyword_usage(keyword));
        }
        return usage + (command_.rest ? " [" + command_.rest->name + "...]\n" : "\n");
    }

    std::string make_positionals(const CLI::App*) const override {
        std::string rows;
        for (const Operand& operand : command_.operands) {
            rows += row(operand.name, operand.help);
        }
        for (const Keyword& keyword : command_.keywords) {
            rows += row(keyword_usage(keyword), keyword.help);
        }
        if (command_.rest) {
            rows += row(command_.rest->name, command_.rest->help);
        }
        return rows.empty() ? rows : "\nArguments:\n" + rows;
    }

private:
    static std::string row(const std::string& name, const std::string& help) {
        return fmt::format("  {:{}}{}\n", name, help_column - 2, help);
    }

    const Command& command_;
    std::string path_;
};

// Registers only the commands in `chain` with CLI11, because registering the whole tree would
// double the tool's run time.
void register_commands(CLI::App& app, std::span<const Command* const> chain,
                       const std::string& path, Arguments& arguments) {
    const Command& command = *chain[0];
    app.formatter(std::make_shared<Help>(command, path));
    app.group("Commands")->allow_extras()->require_subcommand(0, 1);
    app.set_help_flag("-h,--help", "Print this help");
    app.add_flag_callback(
        "-j,--json", [&] { arguments.json = true; }, "Print JSON");
    app.add_flag_callback(
        "-d,--details", [&] { arguments.details = true; }, "Print more detail");
    for (const Command& child : command.subcommands) {
        if (chain.size() == 1) {
            app.add_subcommand(child.name, child.summary);  // only so that the help lists it
        } else if (chain[1] == &child) {
            register_commands(*app.add_subcommand(child.name, child.summary), chain.subspan(1),
                              path + " " + child.name, arguments);
        }
    }
}

template <typename Named>
std::string names_of(const std::vector<Named>& items) {
    return join(items, ", ", &Named::name);
}

void bind_keywords(const Command& command, std::span<const std::string> words,
                   Arguments& arguments) {
    for (auto word = words.begin(); word != words.end();) {
        const std::string& name = *word++;
        if (command.keywords.empty()) {
            throw UsageError("unexpected argument {}", quote(name));
        }
        if (find_keyword(command, name) == nullptr) {
            throw UsageError("{} is not one of: {}", quote(name), names_of(command.keywords));
        }
        if (takes_value(command, name) && word == words.end()) {
            throw UsageError("{} needs a value", quote(name));
        }
        if (!arguments.values.emplace(name, takes_value(command, name) ? *word++ : "").second) {
            throw UsageError("{} is given twice", quote(name));
        }
    }
}

void bind_words(const Command& command, const Words& words, Arguments& arguments) {
    auto word = words.begin();
    for (const Operand& operand : command.operands) {
        if (word != words.end()) {
            arguments.values[operand.name] = *word++;
        } else if (!operand.optional) {
            throw UsageError("{} is missing", operand.name);
        }
    }
    if (command.rest) {
        arguments.rest.assign(word, words.end());
    } else {
        bind_keywords(command, {word, words.end()}, arguments);
    }
}

struct CommandLine {
    std::vector<const Command*> chain;  // the commands named so far, starting with the root
    Words path_and_options;
    Words for_verb;
    Words verb_options;  // the verb's keywords that start with '-', and their values
};

std::span<char* const> without_leading_dashes(std::span<char* const> words) {
    return words.subspan(!words.empty() && words[0] == std::string_view("--") ? 1 : 0);
}

// Separates the words for CLI11 from the verb's own. CLI11 never sees the verb's words, so a
// keyword's value may be any text, even "-h" or "--".
CommandLine split_command_line(const Command& root, std::span<char* const> words) {
    CommandLine line;
    line.chain.push_back(&root);
    bool after_double_dash = false;
    bool is_value = false;
    for (size_t i = 0; i < words.size(); i++) {
        const Command* command = line.chain.back();
        const std::string word = words[i];
        const bool literal = after_double_dash || is_value;
        const bool asks_help = word == "help" && line.for_verb.empty() && i + 1 == words.size();
        if (!literal && word == "--") {
            after_double_dash = true;
        } else if (!literal && is_option(word) && find_keyword(*command, word) != nullptr) {
            line.verb_options.push_back(word);
            if (takes_value(*command, word) && i + 1 < words.size()) {
                line.verb_options.emplace_back(words[++i]);
            }
        } else if (!literal && (!command->run || is_option(word) || asks_help)) {
            line.path_and_options.push_back(word);
            const auto child = std::ranges::find(command->subcommands, word, &Command::name);
            if (child != command->subcommands.end()) {
                line.chain.push_back(&*child);
            }
        } else {
            line.for_verb.push_back(word);
            if (command->rest && line.for_verb.size() == command->operands.size()) {
                const auto rest = without_leading_dashes(words.subspan(i + 1));
                line.for_verb.insert(line.for_verb.end(), rest.begin(), rest.end());
                break;
            }
            is_value = !is_value && line.for_verb.size() > command->operands.size() &&
                       takes_value(*command, word);
        }
    }
    return line;
}

Words unparsed_words(const CLI::App& app) {
    Words words = app.remaining();
    for (const std::string& word : words) {
        if (is_option(word)) {
            throw UsageError("unknown option {}", quote(word));
        }
    }
    return words;
}

// Follows the parsed subcommands down to a verb and runs it. Appends each subcommand's name to
// `path`, for use in error messages.
void run_subcommand(const CLI::App& app, const Command& command, const Words& for_verb,
                    Arguments& arguments, std::string& path) {
    const Words words = unparsed_words(app);
    const auto chosen = app.get_subcommands();
    if (!words.empty() && words[0] == "help") {
        fmt::print("{}", app.help());
    } else if (command.run) {
        bind_words(command, for_verb, arguments);
        command.run(arguments);
    } else if (!words.empty()) {
        throw UsageError("{} is not one of: {}", quote(words[0]), names_of(command.subcommands));
    } else if (chosen.empty()) {
        throw UsageError("expected one of: {}", names_of(command.subcommands));
    } else {
        const std::string& name = chosen[0]->get_name();
        path += " " + name;
        run_subcommand(*chosen[0], *std::ranges::find(command.subcommands, name, &Command::name),
                       for_verb, arguments, path);
    }
}

}  // namespace

std::optional<std::string> Arguments::find(const std::string& name) const {
    const auto found = values.find(name);
    return found == values.end() ? std::nullopt : std::optional(found->second);
}

const std::string& Arguments::text(const std::string& name) const {
    const auto found = values.find(name);
    if (found == values.end()) {
        throw UsageError("{} is missing", name);
    }
    return found->second;
}

unsigned Arguments::number(const std::string& name) const {
    const auto value = parse_number(text(name));
    if (!value || *value > std::numeric_limits<unsigned>::max()) {
        throw UsageError("{} must be a whole number below 2^32, not {}", name, quote(text(name)));
    }
    return *value;
}

unsigned Arguments::number(const std::string& name, unsigned fallback) const {
    return values.contains(name) ? number(name) : fallback;
}

Command with_verbs(Command object, std::initializer_list<std::string_view> verbs) {
    std::erase_if(object.subcommands,
                  [&](const Command& verb) { return std::ranges::count(verbs, verb.name) == 0; });
    return object;
}

bool is_option(const std::string& word) {
    return word.size() > 1 && word[0] == '-' && !parse_number(word.substr(1));
}

Invocation parse_command(const Command& root, std::span<const std::string> words) {
    Invocation invocation{.verb = &root, .path = {}, .arguments = {}};
    for (; !invocation.verb->run; words = words.subspan(1)) {
        const auto& choices = invocation.verb->subcommands;
        if (words.empty()) {
            throw UsageError("expected one of: {}", names_of(choices));
        }
        const auto child = std::ranges::find(choices, words[0], &Command::name);
        if (child == choices.end()) {
            throw UsageError("{} is not one of: {}", quote(words[0]), names_of(choices));
        }
        invocation.verb = &*child;
        invocation.path += (invocation.path.empty() ? "" : " ") + child->name;
    }
    const auto operands = words.first(std::min(words.size(), invocation.verb->operands.size()));
    if (const auto option = std::ranges::find_if(operands, is_option); option != operands.end()) {
        throw UsageError("the option {} has no place here", quote(*option));
    }
    bind_words(*invocation.verb, Words(words.begin(), words.end()), invocation.arguments);
    return invocation;
}

void dispatch(const Command& root, std::span<char* const> words) {
    if (words.size() > 1 && words[0] == std::string_view("--complete")) {
        print_completions(root, Words(words.begin() + 1, words.end()));
        return;
    }
    Arguments arguments;
    CLI::App app(root.summary, root.name);
    const auto [chain, path_and_options, for_verb, verb_options] = split_command_line(root, words);
    register_commands(app, chain, root.name, arguments);

    std::string path = root.name;
    try {
        bind_keywords(*chain.back(), verb_options, arguments);
        app.parse(Words(path_and_options.rbegin(), path_and_options.rend()));
        run_subcommand(app, root, for_verb, arguments, path);
    } catch (const CLI::CallForHelp&) {
        fmt::print("{}", app.help());
    } catch (const CLI::ParseError& error) {
        throw UsageError("{}; see '{} --help'", error.what(), path);
    } catch (const UsageError& error) {
        throw UsageError("{}; see '{} --help'", error.what(), path);
    }
}

}  // namespace softib
