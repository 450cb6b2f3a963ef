// SPDX-License-Identifier: GPL-2.0
// A discrete-event simulation: virtual time, an event queue and a seeded random number generator.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace softib::sim {

using Time = unsigned long long;  // nanoseconds
constexpr Time kMicrosecond = 1000;
constexpr Time kMillisecond = 1000 * kMicrosecond;
constexpr Time kSecond = 1000 * kMillisecond;
constexpr Time kNever = ~Time{0};

// SplitMix64. The standard distributions would give a seed another meaning with each library.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next();
    uint64_t between(uint64_t low, uint64_t high) { return low + next() % (high - low + 1); }
    bool chance(double probability);
    void fill(std::span<uint8_t> bytes);
    std::vector<uint8_t> bytes(size_t count);

    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[next() % choices.size()];
    }

private:
    uint64_t state_;
};

// The base of every object that a Simulation owns.
class SimObject {
public:
    SimObject() = default;
    SimObject(const SimObject&) = delete;
    SimObject& operator=(const SimObject&) = delete;
    virtual ~SimObject() = default;
};

class Simulation {
public:
    explicit Simulation(uint64_t seed = 1);
    Simulation(const Simulation&) = delete;
    Simulation& operator=(const Simulation&) = delete;
    ~Simulation();

    // Constructs a T that the simulation owns. Objects are destroyed in reverse order of creation.
    template <typename T, typename... Arguments>
    T& add(Arguments&&... arguments) {
        auto object = std::make_unique<T>(*this, std::forward<Arguments>(arguments)...);
        return static_cast<T&>(*objects_.emplace_back(std::move(object)));
    }

    Time now() const { return now_; }
    void at(Time time, std::function<void()> action);
    // Runs after every event.
    void add_invariant(std::function<void()> invariant);

    // These three throw std::runtime_error once fail() has been called.
    bool run_until(const std::function<bool()>& done, Time limit);
    void run_for(Time duration);
    // Fails the simulation, naming @what, if @done is not true within @limit.
    void await(const std::string& what, const std::function<bool()>& done, Time limit = kSecond);
    // Records the failure without throwing, since the module's C code may be on the stack.
    void fail(const std::string& why);

    // Prints if SOFTIB_SIM_TRACE is set.
    void trace(const std::string& text) const;
    bool tracing() const { return tracing_; }
    // Mixes @fact and the time into a hash, by which tests check that a seed replays identically.
    void record(uint64_t fact);
    uint64_t fingerprint() const { return fingerprint_; }

    Random random;

private:
    void throw_if_failed() const;

    uint64_t seed_;
    bool tracing_;
    Time now_ = kSecond;
    uint64_t fingerprint_ = 0;
    std::string failure_;
    std::multimap<Time, std::function<void()>> events_;
    std::vector<std::function<void()>> invariants_;
    std::vector<std::unique_ptr<SimObject>> objects_;
};

}  // namespace softib::sim
