// Runs the exported model to its end, or on from its last checkpoint. See README.md.
// It follows the rules of spikingsorn/runtime/loop.py; tests/storage/test_contract.py holds both to
// them.
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "journal.h"
#include "plan.h"

namespace {

constexpr double kChunkSeconds = 0.25;
volatile std::sig_atomic_t caught = 0;

double seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

struct Options {
    double checkpoint_every = 20, threads = 0;

    Options(int count, char** words) {
        for (int k = 1; k < count; k += 2) {
            const std::string name = words[k];
            double* option = name == "--checkpoint-every" ? &checkpoint_every
                             : name == "--threads"        ? &threads
                                                          : nullptr;
            char* rest = nullptr;
            if (option && k + 1 < count) *option = std::strtod(words[k + 1], &rest);
            if (!rest || *rest || !(*option >= 0 && threads <= 1024))
                throw std::runtime_error(
                    "usage: ./sorn [--checkpoint-every SECONDS] [--threads N]");
        }
    }
};

// Returns what is wrong with the state, if anything, as Simulator.fault does in Python.
std::string fault(Archive& state, const Plan& plan) {
    for (int64_t slot : plan.checked) {
        Archive::Entry& entry = state.entries.at(slot);
        const double* first = entry.as<double>();
        const double* last = first + entry.bytes.size() / sizeof(double);
        if (!std::all_of(first, last, [](double value) { return std::isfinite(value); }))
            return entry.name + " is not finite";
        const bool binary = std::count(plan.binary.begin(), plan.binary.end(), slot);
        if (binary &&
            !std::all_of(first, last, [](double value) { return value == 0 || value == 1; }))
            return entry.name + " is neither 0 nor 1";
    }
    return "";
}

// The arrays that steps write, as they were before the latest chunk.
class Snapshot {
  public:
    Snapshot(Archive& state, const std::vector<int64_t>& slots)
        : state_(state), slots_(slots), kept_(slots.size()) {}

    void take() {
        for (size_t k = 0; k < slots_.size(); k++) kept_[k] = state_.entries.at(slots_[k]).bytes;
    }
    void restore() const {
        for (size_t k = 0; k < slots_.size(); k++) state_.entries[slots_[k]].bytes = kept_[k];
    }

  private:
    Archive& state_;
    const std::vector<int64_t>& slots_;
    std::vector<std::vector<char>> kept_;
};

void show_progress(int64_t done, int64_t steps, double pace) {
    std::fprintf(stderr, "%5.1f%%  %lld of %lld steps, %.0f s left  %s", 100.0 * done / steps,
                 (long long)done, (long long)steps, (steps - done) / pace,
                 isatty(2) && done < steps ? "\r" : "\n");
}

int run(const Path& home, const Options& options) {
    static Plan plan(home / "data");
    if (options.threads >= 1) plan.threads = options.threads;
    static Archive state(home / "data/start.bin");
    Journal journal(home / "results", state, plan.row_bytes, plan.growing);
    std::vector<void*> arrays;
    std::vector<int64_t> lengths;
    for (size_t slot = 0; slot < plan.item_sizes.size(); slot++) {
        std::vector<char>& bytes = state.entries.at(slot).bytes;
        arrays.push_back(bytes.data()), lengths.push_back(bytes.size() / plan.item_sizes[slot]);
    }
    const sorn::Resize resize = [](int64_t slot, int64_t length) -> void* {
        std::vector<char>& bytes = state.entries[slot].bytes;
        bytes = std::vector<char>(length * plan.item_sizes[slot]);
        return bytes.data();
    };
    const std::unique_ptr<void, void (*)(void*)> model(
        sorn_open(arrays.data(), lengths.data(), resize), sorn_close);
    if (!model) throw std::bad_alloc();

    const auto described = state["@run"].list<int64_t>();
    const int64_t first_step = described.at(1), steps = described.at(2);
    const int64_t* now = state["step"].as<int64_t>();
    Snapshot before(state, plan.written);
    double saved = seconds(), shown = 0;
    for (int64_t chunk = 1, done; (done = *now - first_step) < steps && !caught;) {
        before.take();
        const double began = seconds();
        const int64_t taken =
            sorn_advance(model.get(), plan.job(done, std::min(chunk, steps - done)));
        const double pace = taken / (seconds() - began + 1e-9);
        if (const std::string problem = taken < 0 ? "memory ran out" : fault(state, plan);
            !problem.empty()) {
            const std::string reached = std::to_string(*now);
            before.restore();
            journal.commit(state);
            throw std::runtime_error(problem + " after step " + reached +
                                     ". The run is saved at step " + std::to_string(*now));
        }
        chunk = std::clamp<int64_t>(pace * kChunkSeconds, 1, plan.largest_job);
        journal.append(plan.taps);
        if (seconds() - saved >= options.checkpoint_every) journal.commit(state), saved = seconds();
        if (done + taken == steps || (taken > 1 && seconds() - shown > (isatty(2) ? 0.2 : 10)))
            show_progress(done + taken, steps, pace), shown = seconds();
    }
    journal.commit(state);
    if (*now - first_step == steps) {
        std::printf("complete: %lld steps\n", (long long)steps);
        return 0;
    }
    std::fprintf(
        stderr, "\nsorn: stopped and saved after %lld of %lld steps. Start it again to continue.\n",
        (long long)(*now - first_step), (long long)steps);
    return 128 + caught;
}

}  // namespace

int main(int count, char** words) try {
    for (int number : {SIGINT, SIGTERM})
        std::signal(number, [](int received) { caught = received; });
    std::signal(SIGXFSZ, SIG_IGN);  // so that a write past a size limit fails with a message
    const Path beside = Path(words[0]).parent_path();
    // A batch system may run a copy of the program from elsewhere.
    return run(!beside.empty() && std::filesystem::exists(beside / "data") ? beside : ".",
               Options(count, words));
} catch (const std::exception& error) {
    std::fprintf(stderr, "sorn: error: %s\n", error.what());
    return 1;
}
