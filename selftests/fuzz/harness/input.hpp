// SPDX-License-Identifier: GPL-2.0
// Reads a fuzzer's input bytes as a series of choices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>

// Each fuzzer defines this, and aborts or throws if it finds a fault.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace softib::fuzz {

// Once the input is exhausted it yields zeros, which select the most ordinary choice.
class Input {
public:
    Input(const uint8_t* data, size_t size) : left_(data, size) {}

    bool is_exhausted() const { return left_.empty(); }

    void fill(std::span<uint8_t> bytes) {
        const size_t count = std::min(bytes.size(), left_.size());
        std::fill(std::copy_n(left_.begin(), count, bytes.begin()), bytes.end(), 0);
        left_ = left_.subspan(count);
    }

    template <typename T>
    T take() {
        T value;
        fill({reinterpret_cast<uint8_t*>(&value), sizeof(value)});
        return value;
    }

    uint8_t below(size_t limit) { return take<uint8_t>() % limit; }
    bool flag() { return below(2); }
    bool seldom() { return below(16) == 15; }

    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

    template <typename Items>
    auto& any_of(Items& items) {
        return items[below(items.size())];
    }

    // Usually returns @usual, and otherwise a nearby or arbitrary value, so that most inputs pass
    // early checks and reach later ones.
    template <typename T>
    T around(T usual) {
        const auto choice = take<uint8_t>();
        if (choice < 232) {
            return usual;
        }
        return choice < 248 ? static_cast<T>(usual + choice - 240) : take<T>();
    }

    // Changes up to @most bytes among the first 256.
    void edit(std::span<uint8_t> bytes, int most) {
        for (int left = bytes.empty() ? 0 : below(most + 1); left; left--) {
            uint8_t& byte = bytes[below(bytes.size())];
            byte = take<uint8_t>();
        }
    }

private:
    std::span<const uint8_t> left_;
};

}  // namespace softib::fuzz
