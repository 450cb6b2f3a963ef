// SPDX-License-Identifier: GPL-2.0
// What `show` prints: a line of text for each thing, or one JSON array.
#pragma once

#include "cli/json.hpp"
#include "module/module.hpp"

namespace softib {

// One thing, in both forms. Text spells a key with '-' for '_'.
struct Entry {
    std::string line;
    Json json = {};

    void add(const char* key, std::string_view word);
    void add(const char* key, uint64_t number);
    // In bits a second, to which text gives a unit.
    void add_rate(const char* key, uint64_t rate);
    // Text shows only the key, and only if it is true.
    void add_flag(const char* key, bool flag);
    // For text that may hold anything.
    void add_quoted(const char* key, std::string_view text);

    // These add nothing if the reply lacks the attribute.
    void copy_word(const char* key, const Reply& reply, softib_attr attribute);
    void copy_number(const char* key, const Reply& reply, softib_attr attribute);
    void copy_guid(const char* key, const Reply& reply, softib_attr attribute);
};

// Prints nothing until the end, so that a failure leaves no half of an array.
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
