// SPDX-License-Identifier: GPL-2.0
// Formats the fields of the `show` verbs as text and as JSON.
#include "cli/listing.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/values.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

std::string label(std::string key) {
    std::ranges::replace(key, '_', '-');
    return key;
}

}  // namespace

void Entry::add(const char* key, std::string_view word) {
    line += fmt::format(" {} {}", label(key), escape_controls(word));
    json.set(key, word);
}

void Entry::add(const char* key, uint64_t number) {
    line += fmt::format(" {} {}", label(key), number);
    json.set(key, number);
}

void Entry::add_rate(const char* key, uint64_t rate) {
    line += fmt::format(" {} {}", label(key), bit_rate_text(rate));
    json.set(key, rate);
}

void Entry::add_flag(const char* key, bool flag) {
    line += flag ? " " + label(key) : "";
    json.set(key, flag);
}

void Entry::add_quoted(const char* key, std::string_view text) {
    std::string inner;
    for (const char c : text) {
        inner.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    }
    line += fmt::format(" {} \"{}\"", label(key), escape_controls(inner));
    json.set(key, text);
}

void Entry::copy_word(const char* key, const Reply& reply, softib_attr attribute) {
    if (reply.has(attribute)) {
        add(key, reply.text(attribute));
    }
}

void Entry::copy_number(const char* key, const Reply& reply, softib_attr attribute) {
    if (reply.has(attribute)) {
        add(key, reply.number(attribute));
    }
}

void Entry::copy_guid(const char* key, const Reply& reply, softib_attr attribute) {
    if (reply.has(attribute)) {
        add(key, guid_text(reply.number(attribute)));
    }
}

void Listing::add(const Entry& entry) {
    if (json_) {
        output_.append(output_.empty() ? "" : ",").append(entry.json.dump());
    } else {
        output_.append(entry.line).append("\n");
    }
}

void Listing::print() const {
    if (json_) {
        fmt::print("[{}]\n", output_);
    } else {
        fmt::print("{}", output_);
    }
}

}  // namespace softib
