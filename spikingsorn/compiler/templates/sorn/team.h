// Threads that live for one call of the library. None outlives it, so a process can fork safely
// between calls.
#pragma once
#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>
#include <vector>

#include "simd.h"

namespace sorn {

constexpr int kMostThreads = 64;

class Team {
  public:
    explicit Team(int size) {
        try {
            for (int part = 1; part < size && part < kMostThreads; part++)
                helpers_.emplace_back([this, part] { help(part); });
        } catch (const std::system_error&) {  // fewer threads give the same results
        }
        if (size > 1) began_ = std::chrono::steady_clock::now();
        current = this;
    }
    ~Team() {
        start(nullptr, nullptr);
        for (std::thread& helper : helpers_) helper.join();
        current = nullptr;
    }

    static int size() { return current && current->together_ ? current->helpers_.size() + 1 : 1; }

    // Call before each step. One of a few microseconds is slower on several threads, which must
    // meet in it. The results are the same, so stretches of steps are timed and the faster way is
    // taken. The other gets a trial now and then.
    void pace() {
        if (helpers_.empty() || ++steps_ % 4) return;
        const auto now = std::chrono::steady_clock::now();
        if (now - began_ < std::chrono::milliseconds(1)) return;
        const double taken = std::chrono::duration<double>(now - began_).count() / steps_;
        double& known = seconds_[together_];
        known = known == 0 ? taken : std::min(taken, 1.05 * known);  // one interruption says little
        together_ =
            (seconds_[true] <= seconds_[false]) != (++stretches_ == 3 || stretches_ % 40 == 0);
        began_ = now, steps_ = 0;
    }

    // Calls work(part, parts) once for each part, side by side.
    template <class Work>
    static void run(Work work) {
        Team* team = current;
        if (size() == 1) return call<Work>(&work, 0, 1);
        team->start(call<Work>, &work);
        call<Work>(&work, 0, team->parts_);
        wait([=] { return team->busy_.load(std::memory_order_acquire) == 0; });
    }

  private:
    using Call = void (*)(void*, int, int);

    // The copy tells the compiler that no store changes what the work has captured.
    template <class Work>
    SORN_OUTLINE static void call(void* shared, int part, int parts) {
        const Work work = *static_cast<const Work*>(shared);
        work(part, parts);
    }

    // A step is too short to sleep through, but a thread that waits long must let others have the
    // core.
    template <class Condition>
    static void wait(Condition done) {
        for (int spins = 0; !done(); spins++)
            if (spins > 20000) std::this_thread::yield();
    }

    void start(Call call, void* work) {
        call_ = call, work_ = work, parts_ = helpers_.size() + 1;
        busy_.store(helpers_.size(), std::memory_order_relaxed);
        round_.fetch_add(1, std::memory_order_release);
    }

    void help(int part) {
        for (uint64_t seen = 0;; seen++) {
            wait([=] { return round_.load(std::memory_order_acquire) != seen; });
            if (!call_) return;
            call_(work_, part, parts_);
            busy_.fetch_sub(1, std::memory_order_release);
        }
    }

    static inline thread_local Team* current = nullptr;
    Call call_ = nullptr;
    void* work_ = nullptr;
    int parts_ = 1;
    alignas(64) bool together_ = true;
    int64_t steps_ = 0, stretches_ = 0;
    double seconds_[2] = {};  // per step, alone and together; zero until tried
    std::chrono::steady_clock::time_point began_;
    alignas(64) std::atomic<uint64_t> round_{0};
    alignas(64) std::atomic<int> busy_{0};
    std::vector<std::thread> helpers_;
};

// Where part `part` of a list begins, if `parts` threads share it evenly.
inline int even_share(int64_t size, int part, int parts) { return size * part / parts; }

// Only networks of this many units repay the threads' meetings.
constexpr int kThreadedFrom = 4096;

template <int Size>
inline int thread_count() {
    return Size >= kThreadedFrom ? Team::size() : 1;
}

template <int Size, class Work>
SORN_INLINE inline void in_parallel(Work work) {
    if constexpr (Size >= kThreadedFrom)
        Team::run(work);
    else
        work(0, 1);
}

}  // namespace sorn
