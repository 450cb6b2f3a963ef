// SPDX-License-Identifier: GPL-2.0
// Switches the terminal's screen and modes, and handles keys and signals for `softib top`.
#include "watch/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "watch/interval.hpp"

namespace softib {
namespace {

// Blocks the signals and returns a signalfd for them. They are never unblocked, so that a second
// SIGINT cannot interrupt the restoring of the terminal.
int intercept_signals() {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH}) {
        sigaddset(&set, signal);
    }
    sigprocmask(SIG_BLOCK, &set, nullptr);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

// Bypasses stdio, whose line buffering would make the screen flicker.
void send(std::string_view bytes) {
    for (ssize_t sent = 1; !bytes.empty() && sent > 0;) {
        sent = write(STDOUT_FILENO, bytes.data(), bytes.size());
        bytes.remove_prefix(std::max<ssize_t>(sent, 0));
    }
}

}  // namespace

bool Terminal::is_present() {
    const char* kind = std::getenv("TERM");
    return isatty(STDOUT_FILENO) != 0 && !(kind && std::string_view(kind) == "dumb");
}

Terminal::Terminal() : signals_(intercept_signals(), "signalfd") {
    has_keyboard_ = tcgetattr(STDIN_FILENO, &usual_modes_) == 0;
    enter();
}

Terminal::~Terminal() {
    leave();
}

void Terminal::enter() {
    if (has_keyboard_) {
        termios modes = usual_modes_;
        modes.c_lflag &= ~(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        modes.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    send("\033[?1049h\033[?25l");  // the alternate screen, without a cursor
}

void Terminal::leave() const {
    send("\033[?25h\033[?1049l");
    if (has_keyboard_) {
        tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes_);
    }
}

ScreenSize Terminal::screen_size() {
    winsize size{};
    // A serial line reports no size.
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
        return {80, 24};
    }
    return {size.ws_col, size.ws_row};
}

void Terminal::show(const std::vector<std::string>& lines) {
    std::string screen;
    for (size_t i = 0; i < lines.size(); i++) {
        screen += fmt::format("\033[{}H\033[K{}", i + 1, lines[i]);
    }
    send(screen);
}

Terminal::Event Terminal::wait(double deadline) {
    for (;;) {
        std::array<pollfd, 2> sources{
            {{signals_.get(), POLLIN, 0}, {has_keyboard_ ? STDIN_FILENO : -1, POLLIN, 0}}};
        const double left = std::max(0.0, deadline - seconds_now());
        const int ready = poll(sources.data(), sources.size(), static_cast<int>(left * 1000));
        if (ready < 0 && errno != EINTR) {
            throw Error("poll failed: {}", std::strerror(errno));
        }
        if (sources[0].revents != 0) {
            return take_signal();
        }
        if (const auto event = sources[1].revents != 0 ? take_keys() : std::nullopt) {
            return *event;
        }
        if (ready == 0) {
            return Event::Time;
        }
    }
}

Terminal::Event Terminal::take_signal() {
    signalfd_siginfo info{};
    if (read(signals_.get(), &info, sizeof(info)) < 0) {
        throw Error("cannot read a signal: {}", std::strerror(errno));
    }
    switch (info.ssi_signo) {
    case SIGTSTP:
        leave();
        raise(SIGSTOP);
        [[fallthrough]];
    case SIGCONT:
        enter();
        [[fallthrough]];
    case SIGWINCH:
        return Event::Repaint;
    default:
        return Event::Quit;
    }
}

std::optional<Terminal::Event> Terminal::take_keys() {
    std::array<char, 64> keys{};
    const bool hung_up = read(STDIN_FILENO, keys.data(), keys.size()) <= 0;
    has_keyboard_ = !hung_up;
    if (hung_up || std::ranges::count(keys, 'q') != 0) {
        return Event::Quit;
    }
    return std::nullopt;
}

}  // namespace softib
