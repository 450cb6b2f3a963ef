// SPDX-License-Identifier: GPL-2.0
// The output of the `show` verbs: a line of text for each object, or one JSON array.
#pragma once

#include "cli/json.hpp"
#include "module/module.hpp"

namespace softib {

// One object, as text and as JSON. In the text, each '_' of a key becomes '-'.
struct Entry {
    std::string line;
    Json json = {};

    void add(const char* key, std::string_view word);
    void add(const char* key, uint64_t number);
    // `rate` is in bits a second. The text shows it with a unit, such as 100mbit.
    void add_rate(const char* key, uint64_t rate);
    // Text shows only the key, and only if it is true.
    void add_flag(const char* key, bool flag);
    // Shows `text` in quotes and escaped, because it may hold any bytes.
    void add_quoted(const char* key, std::string_view text);

    // These add nothing if the reply lacks the attribute.
    void copy_word(const char* key, const Reply& reply, softib_attr attribute);
    void copy_number(const char* key, const Reply& reply, softib_attr attribute);
    void copy_guid(const char* key, const Reply& reply, softib_attr attribute);
};

// Collects all entries before it prints any, so that a failure leaves no partial JSON array.
class Listing {
public:
    explicit Listing(bool json) : json_(json) {}

    void add(const Entry& entry);
    void print() const;

private:
    bool json_;
    std::string output_;
};

}  // namespace softib
