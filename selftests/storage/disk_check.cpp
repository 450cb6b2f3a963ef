// SPDX-License-Identifier: GPL-2.0
// softib-disk-check: seeded direct I/O on a disk or a file, compared with a shadow copy. It
// overwrites the disk.
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr const char* usage =
    "usage: softib-disk-check DISK THREADS ROUNDS IMAGE\n"
    "Overwrites DISK, makes ROUNDS writes and reads in each thread, says \"I/O flows\" and goes\n"
    "on until SIGTERM. After ROUNDS more it reads all of DISK back, and saves what DISK should\n"
    "hold as IMAGE.\n";

constexpr size_t page_size = 4096;
constexpr size_t sector_size = 512;
constexpr size_t max_pieces = 3;

std::atomic<bool> stopping;
std::atomic<size_t> starting_lanes;

[[noreturn]] void die(const std::string& message) {
    std::fprintf(stderr, "softib-disk-check: %s\n", message.c_str());
    std::_Exit(1);
}

[[noreturn]] void die_of_errno(const std::string& what) {
    die(what + ": " + std::strerror(errno));
}

struct Disk {
    int fd = -1;
    uint64_t size = 0;
    // Offsets and lengths are multiples of this. NFS takes any.
    int unit = 1;
};

Disk open_disk(const char* path) {
    Disk disk{.fd = open(path, O_RDWR | O_DIRECT)};
    struct stat status {};
    if (disk.fd < 0 || fstat(disk.fd, &status))
        die_of_errno(path);
    disk.size = status.st_size;
    if (S_ISBLK(status.st_mode) &&
        (ioctl(disk.fd, BLKGETSIZE64, &disk.size) || ioctl(disk.fd, BLKSSZGET, &disk.unit)))
        die_of_errno(path);
    return disk;
}

// One thread's part of the disk.
class DiskRange {
public:
    DiskRange(const Disk& disk, std::span<char> shadow, size_t start)
        : disk_(disk),
          shadow_(shadow),
          start_(start),
          state_(start + 1),
          memory_(shadow.size() + (2 * max_pieces + 1) * page_size) {}

    void run(unsigned long rounds) {
        write({0, shadow_.size()});
        run_rounds(rounds);
        if (--starting_lanes == 0)
            std::puts("I/O flows");
        while (!stopping)
            run_rounds(1);
        run_rounds(rounds);
        verify({0, shadow_.size()});
    }

private:
    struct Range {
        size_t offset, length;
    };

    // SplitMix64: <random>'s engines are several times slower in an emulated guest.
    uint64_t next() {
        uint64_t value = state_ += 0x9e3779b97f4a7c15;
        value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
        value = (value ^ value >> 27) * 0x94d049bb133111eb;
        return value ^ value >> 31;
    }

    // Each order of magnitude is as likely as any other. Half are powers of two, and aligned.
    Range pick_range() {
        const size_t units = shadow_.size() / disk_.unit;
        const size_t scale = size_t{1} << next() % (std::bit_width(units) - 1);
        const auto below = [&](size_t limit) -> size_t { return next() % limit; };
        if (next() % 2)
            return {below(units / scale) * scale * disk_.unit, scale * disk_.unit};
        const size_t length = scale + below(scale);
        return {below(units - length + 1) * disk_.unit, length * disk_.unit};
    }

    // Buffers that start inside pages, and gaps between them, take the drivers' other paths.
    std::vector<iovec> pick_buffers(size_t length) {
        const size_t step = std::min<size_t>(disk_.unit, sector_size);
        std::vector<iovec> pieces;
        char* cursor = memory_.data();
        for (size_t left = 1 + next() % max_pieces; length; left--) {
            const size_t units = length / disk_.unit;
            const size_t size = left == 1 ? length : (1 + next() % units) * disk_.unit;
            cursor += -reinterpret_cast<uintptr_t>(cursor) % page_size;
            if (next() % 2)
                cursor += next() % (page_size / step) * step;
            pieces.push_back({cursor, size});
            cursor += size;
            length -= size;
        }
        return pieces;
    }

    void transfer(decltype(preadv)* call, const char* name, Range range,
                  const std::vector<iovec>& pieces) const {
        const ssize_t done = call(disk_.fd, pieces.data(), static_cast<int>(pieces.size()),
                                  static_cast<off_t>(start_ + range.offset));
        if (done < 0)
            die_of_errno(name + describe(range));
        if (static_cast<size_t>(done) != range.length)
            die(name + describe(range) + " ended after " + std::to_string(done));
    }

    std::string describe(Range range) const {
        return " of " + std::to_string(range.length) + " bytes at " +
               std::to_string(start_ + range.offset);
    }

    void write(Range range) {
        char* data = &shadow_[range.offset];
        for (size_t done = 0; done < range.length; done += sizeof(uint64_t)) {
            const uint64_t word = next();
            if (range.length - done >= sizeof(word))
                std::memcpy(data + done, &word, sizeof(word));
            else
                std::memcpy(data + done, &word, range.length - done);
        }
        const auto pieces = pick_buffers(range.length);
        for (const iovec& piece : pieces) {
            std::memcpy(piece.iov_base, data, piece.iov_len);
            data += piece.iov_len;
        }
        transfer(pwritev, "a write", range, pieces);
    }

    void verify(Range range) {
        const auto pieces = pick_buffers(range.length);
        for (const iovec& piece : pieces)
            std::memset(piece.iov_base, 0, piece.iov_len);
        transfer(preadv, "a read", range, pieces);
        const char* expected = &shadow_[range.offset];
        for (const iovec& piece : pieces) {
            if (std::memcmp(piece.iov_base, expected, piece.iov_len) != 0)
                die("a read" + describe(range) + " gave wrong bytes");
            expected += piece.iov_len;
        }
    }

    void run_rounds(unsigned long rounds) {
        while (rounds--) {
            const Range written = pick_range();
            write(written);
            verify(next() % 2 ? written : pick_range());
        }
    }

    const Disk& disk_;
    std::span<char> shadow_;
    size_t start_;
    uint64_t state_;
    std::vector<char> memory_;
};

void save(const char* path, std::span<const char> image) {
    std::FILE* file = std::fopen(path, "w");
    if (!file || std::fwrite(image.data(), image.size(), 1, file) != 1 || std::fclose(file))
        die_of_errno(path);
}

// Zero if the text is not a count.
unsigned long parse_count(const char* text) {
    char* rest = nullptr;
    const unsigned long count = std::strtoul(text, &rest, 10);
    return *rest || *text == '-' ? 0 : count;
}

}  // namespace

int main(int argc, char** argv) {
    const unsigned long ranges = argc == 5 ? parse_count(argv[2]) : 0;
    const unsigned long rounds = argc == 5 ? parse_count(argv[3]) : 0;
    if (!ranges || !rounds) {
        std::fputs(usage, stderr);
        return 2;
    }
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    std::signal(SIGTERM, [](int) { stopping = true; });

    const Disk disk = open_disk(argv[1]);
    const size_t lane_size = disk.size / ranges;
    if (lane_size < 2 * page_size || disk.size % (ranges * page_size))
        die(std::string(argv[1]) +
            ": each thread needs an equal share of whole pages, at least two");
    starting_lanes = ranges;
    std::vector<char> shadow(disk.size);
    std::vector<std::thread> threads;
    for (size_t start = 0; start < disk.size; start += lane_size)
        threads.emplace_back([&, start] {
            DiskRange(disk, std::span(shadow).subspan(start, lane_size), start).run(rounds);
        });
    for (std::thread& thread : threads)
        thread.join();
    if (fsync(disk.fd))
        die_of_errno(argv[1]);
    save(argv[4], shadow);
}
