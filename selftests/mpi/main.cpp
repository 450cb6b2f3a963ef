// SPDX-License-Identifier: GPL-2.0
// softib-mpi LARGEST_MESSAGE_BYTES [FILE]: MPI operations whose every result each rank can predict.
// With FILE, they are repeated for as long as that exists.
// MPI's default handler ends the job on an error, so no call's status is looked at.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

using Word = std::uint64_t;
using Words = std::vector<Word>;

struct Job {
    int rank = 0;
    int ranks = 0;
    // In words: sent inline, in one packet, in several, and by rendezvous.
    std::array<int, 4> lengths{};
};

// No two places in any two messages hold the same word.
Words message(int from, int to, int length) {
    Words words(length);
    Word place = (Word(from) << 56) + (Word(to) << 48) + (Word(length) << 24);
    std::ranges::generate(words, [&] { return ++place * 0x9e3779b97f4a7c15; });
    return words;
}

// The messages of all ranks, one after another.
template <typename MessageOf>
Words joined(const Job& job, MessageOf message_of) {
    Words all;
    for (int peer = 0; peer < job.ranks; ++peer) {
        const Words part = message_of(peer);
        all.insert(all.end(), part.begin(), part.end());
    }
    return all;
}

Words outgoing(const Job& job, int length) {
    return joined(job, [&](int peer) { return message(job.rank, peer, length); });
}

Words incoming(const Job& job, int length) {
    return joined(job, [&](int peer) { return message(peer, job.rank, length); });
}

void expect_equal(const std::string& what, const Words& actual, const Words& expected) {
    if (actual == expected)
        return;
    const auto place = std::ranges::mismatch(actual, expected).in1 - actual.begin();
    throw std::runtime_error(what + ": word " + std::to_string(place) + " of " +
                             std::to_string(expected.size()) + " is wrong");
}

void point_to_point(const Job& job) {
    for (const int length : job.lengths) {
        const Words sent = outgoing(job, length);
        Words received(sent.size());
        std::vector<MPI_Request> requests;
        for (int peer = 0; peer < job.ranks; ++peer) {
            MPI_Isend(&sent[peer * length], length, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD,
                      &requests.emplace_back());
            MPI_Irecv(&received[peer * length], length, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD,
                      &requests.emplace_back());
        }
        MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
        expect_equal("receive", received, incoming(job, length));
    }
}

void all_reduce(const Job& job) {
    for (const int length : job.lengths) {
        Words expected(length);
        for (int peer = 0; peer < job.ranks; ++peer)
            std::ranges::transform(expected, message(peer, 0, length), expected.begin(),
                                   std::plus{});
        Words sum = message(job.rank, 0, length);
        MPI_Allreduce(MPI_IN_PLACE, sum.data(), length, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
        expect_equal("sum", sum, expected);
    }
}

void all_to_all(const Job& job) {
    for (const int length : job.lengths) {
        const Words sent = outgoing(job, length);
        Words received(sent.size());
        MPI_Alltoall(sent.data(), length, MPI_UINT64_T, received.data(), length, MPI_UINT64_T,
                     MPI_COMM_WORLD);
        expect_equal("exchange", received, incoming(job, length));
    }
}

MPI_Win expose(Words& memory) {
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(memory.data(), static_cast<MPI_Aint>(memory.size() * sizeof(Word)), sizeof(Word),
                   MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    return window;
}

// Each rank fills its own part of every window, and then reads those parts back.
void put_and_get(const Job& job) {
    Words memory(job.ranks * std::ranges::max(job.lengths));
    MPI_Win window = expose(memory);
    for (const int length : job.lengths) {
        const Words sent = outgoing(job, length);
        Words fetched(sent.size());
        for (int peer = 0; peer < job.ranks; ++peer)
            MPI_Put(&sent[peer * length], length, MPI_UINT64_T, peer, job.rank * length, length,
                    MPI_UINT64_T, window);
        MPI_Win_fence(0, window);
        expect_equal("put", {memory.begin(), memory.begin() + std::ssize(sent)},
                     incoming(job, length));
        for (int peer = 0; peer < job.ranks; ++peer)
            MPI_Get(&fetched[peer * length], length, MPI_UINT64_T, peer, job.rank * length, length,
                    MPI_UINT64_T, window);
        MPI_Win_fence(0, window);
        expect_equal("get", fetched, sent);
    }
    MPI_Win_free(&window);
}

Words gather_sorted(const Job& job, const Words& mine) {
    const int length = static_cast<int>(mine.size());
    Words all(job.ranks * mine.size());
    MPI_Allgather(mine.data(), length, MPI_UINT64_T, all.data(), length, MPI_UINT64_T,
                  MPI_COMM_WORLD);
    std::ranges::sort(all);
    return all;
}

// All ranks increment one counter with fetch-and-add, and compete for one word with
// compare-and-swap.
void atomics(const Job& job) {
    enum : MPI_Aint { counter, place, words };
    constexpr int owner = 0;
    constexpr Word one = 1;
    constexpr Word nobody = 0;
    const Word claim = job.rank + 1;
    Words memory(words);
    Words tickets(10);
    Word holder = nobody;

    MPI_Win window = expose(memory);
    for (Word& ticket : tickets)
        MPI_Fetch_and_op(&one, &ticket, MPI_UINT64_T, owner, counter, MPI_SUM, window);
    MPI_Compare_and_swap(&claim, &nobody, &holder, MPI_UINT64_T, owner, place, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Bcast(memory.data(), words, MPI_UINT64_T, owner, MPI_COMM_WORLD);

    Words each_once(job.ranks * tickets.size());
    std::iota(each_once.begin(), each_once.end(), 0);
    expect_equal("tickets", gather_sorted(job, tickets), each_once);
    expect_equal("counter", {memory[counter]}, {each_once.size()});
    expect_equal("race", {holder}, {memory[place] == claim ? nobody : memory[place]});
    expect_equal("winners", {Word(std::ranges::count(gather_sorted(job, {holder}), nobody))}, {1});
}

int count_hosts() {
    MPI_Comm host = MPI_COMM_NULL;
    int rank_on_host = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &rank_on_host);
    MPI_Comm_free(&host);
    int hosts = rank_on_host == 0 ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &hosts, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return hosts;
}

int largest_length(std::string_view text) {
    constexpr int limit = 64 << 20;
    int bytes = 0;
    const auto parsed = std::from_chars(text.begin(), text.end(), bytes);
    if (parsed.ptr != text.end() || bytes < int{sizeof(Word)} || bytes > limit)
        throw std::runtime_error("give the largest message's size, from 8 to " +
                                 std::to_string(limit) + " bytes");
    return bytes / int{sizeof(Word)};
}

// Rank 0 prints @line once all ranks have reached this point.
void announce(const Job& job, const std::string& line) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (job.rank == 0)
        std::cout << line << std::endl;
}

void run(const Job& job) {
    announce(job,
             std::to_string(job.ranks) + " ranks on " + std::to_string(count_hosts()) + " hosts");
    point_to_point(job);
    announce(job, "point-to-point: right");
    all_reduce(job);
    announce(job, "all-reduce: right");
    all_to_all(job);
    announce(job, "all-to-all: right");
    put_and_get(job);
    announce(job, "put and get: right");
    atomics(job);
    announce(job, "atomics: right");
}

bool exists_at_rank_0(const char* path) {
    int exists = std::filesystem::exists(path) ? 1 : 0;
    MPI_Bcast(&exists, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return exists != 0;
}

}  // namespace

int main(int argc, char** argv) {
    Job job;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    try {
        job.lengths = {1, 100, 1500, largest_length(argc >= 2 ? argv[1] : "")};
        do {
            run(job);
        } while (argc > 2 && exists_at_rank_0(argv[2]));
    } catch (const std::exception& error) {
        std::cerr << "softib-mpi: rank " << job.rank << ": " << error.what() << '\n';
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}
