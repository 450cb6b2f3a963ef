// SPDX-License-Identifier: GPL-2.0
// Writes the keys and the scalar values of JsonWriter.
#include "cli/json_writer.hpp"

#include <algorithm>

#include "cli/json.hpp"

namespace softib {

void JsonWriter::set(std::string_view key, std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    put_key(key);
    if (std::ranges::all_of(text, is_plain)) {
        text_ += '"';
        text_ += text;
        text_ += '"';
    } else {
        text_ += Json(text).dump();
    }
}

void JsonWriter::separate() {
    if (!text_.empty() && text_.back() != '{' && text_.back() != '[') {
        text_ += ',';
    }
}

void JsonWriter::put_key(std::string_view key) {
    separate();
    text_ += '"';
    text_ += key;
    text_ += "\":";
}

void JsonWriter::put_number(uint64_t number) {
    text_ += std::to_string(number);
}

}  // namespace softib
