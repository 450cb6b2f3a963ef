// SPDX-License-Identifier: GPL-2.0
// What the parsers of all topology formats share: the loop over lines, numbers, limits, and the
// handling of text that is not a record.
#pragma once

#include "topology/cursor.hpp"
#include "topology/parse.hpp"

namespace softib {

// Removes sequences such as ESC [ 3 2 m, which `grep --color` and `script` leave in a file.
std::string without_colours(std::string_view text);

// Replaces the typographic forms of `mark`, which is a single or a double quote.
std::string with_straight_quotes(std::string_view text, char mark = '"');

// Truncates a description that is too long for NodeDescription, with a warning.
std::string_view fit_description(std::string_view text, size_t line, Diagnostics& diagnostics);

// Fails if a fabric cannot have so many nodes, or so many ports in all.
void check_limits(size_t nodes, size_t ports, size_t line, const Diagnostics& diagnostics);

class LineParser {
public:
    explicit LineParser(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

protected:
    using LineTest = bool (*)(std::string_view);

    // Calls `parse` with each line that is not empty. for_each_line() explains `starts_statement`.
    void read_lines(std::string_view text, LineTest starts_statement,
                    const std::function<void(Cursor)>& parse);

    template <typename... Args>
    [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
        diagnostics_.fail(line_, format, std::forward<Args>(args)...);
    }
    [[noreturn]] void expected(std::string_view what, const Cursor& line) const;

    uint64_t number(Cursor& line, std::string_view what, uint64_t max, int base = 10) const;
    Guid guid(Cursor& line, int base) const;
    void close(Cursor& line, char bracket) const;

    // Fails if only colour codes or a Latin-1 no-break space keep the line from being a statement.
    // Such a line must not be skipped as stray text.
    void refuse_unreadable(const Cursor& line, LineTest starts_statement) const;

    // Text before the first record or after the last is ignored as the rest of a terminal session.
    // Text between records gets a warning, from the next call of begin_record().
    void note_stray_text(const Cursor& line);
    void begin_record();

    Diagnostics& diagnostics_;
    size_t line_ = 0;

private:
    std::string_view line_text_;
    bool has_records_ = false;
    size_t stray_line_ = 0;
    std::string_view stray_text_;
};

}  // namespace softib
