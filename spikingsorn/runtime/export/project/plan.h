// What to run, as export/data.py wrote it, turned into jobs for the model.
#pragma once
#include <algorithm>
#include <deque>
#include <memory>

#include "files.h"
#include "sorn/interface.h"

// A file of one row per step, which repeats after `period` rows.
class Feed {
  public:
    Feed(const Path& path, int64_t row_bytes, int64_t period)
        : file_(path, O_RDONLY), row_(row_bytes), period_(period) {
        if (file_.size() != row_bytes * period)
            throw std::runtime_error(path.string() + " has the wrong size");
    }

    template <class T>
    const T* rows(int64_t first, int64_t count) {
        buffer_.resize(count * row_);
        for (int64_t done = 0, taken; done < count; done += taken) {
            const int64_t row = (first + done) % period_;
            if (done >= period_) {  // what has been read already repeats
                const int64_t whole = done / period_ * period_;
                taken = std::min(count - done, whole);
                std::copy_n(&buffer_[(done - whole) * row_], taken * row_, &buffer_[done * row_]);
            } else {
                taken = std::min(count - done, period_ - row);
                file_.read(&buffer_[done * row_], taken * row_, row * row_);
            }
        }
        return reinterpret_cast<const T*>(buffer_.data());
    }

  private:
    File file_;
    int64_t row_, period_;
    std::vector<char> buffer_;
};

class Plan {
  public:
    std::vector<int64_t> item_sizes, row_bytes;
    std::vector<int64_t> growing;  // slots whose arrays change their length
    std::vector<int64_t> written;  // slots that steps write
    std::vector<int64_t> checked;  // slots that must be finite
    std::vector<int64_t> binary;   // slots that must be 0 or 1
    std::vector<sorn::Tap> taps;
    int64_t threads, largest_job;

    explicit Plan(const Path& data) : archive_(data / "plan.bin") {
        enum { kThreads, kLargestJob, kInputs, kSignals, kTaps };
        const auto settings = integers("settings");
        threads = settings.at(kThreads);
        largest_job = settings.at(kLargestJob);
        item_sizes = integers("item sizes");
        growing = integers("growing");
        checked = integers("checked");
        written = integers("written");
        binary = integers("binary");
        for (int64_t k = 0; k < settings.at(kInputs); k++) add_input(data, std::to_string(k));
        for (int64_t k = 0; k < settings.at(kSignals); k++) add_signal(data, std::to_string(k));
        for (int64_t k = 0; k < settings.at(kTaps); k++) add_tap(std::to_string(k));
    }

    const sorn::Job* job(int64_t first, int64_t steps) {
        for (size_t k = 0; k < signals_.size(); k++)
            signals_[k].values = signal_feeds_[k].rows<double>(first, steps);
        for (size_t k = 0; k < inputs_.size(); k++) {
            sorn::Input& input = inputs_[k];
            input.first = first;
            if (kinds_[k] == symbols) input.symbols = input_feeds_[k]->rows<int32_t>(first, steps);
            if (kinds_[k] == drive) input.drive = input_feeds_[k]->rows<double>(first, steps);
            if (kinds_[k] == channels) input.channels = input_feeds_[k]->rows<double>(first, steps);
            const auto unknown = [&](int32_t symbol) { return symbol >= input.pool_count; };
            if (input.symbols && std::any_of(input.symbols, input.symbols + steps, unknown))
                throw std::runtime_error("data/input-" + std::to_string(k) + ".bin is damaged");
        }
        job_.steps = steps, job_.threads = threads;
        job_.inputs = inputs_.data(), job_.input_count = inputs_.size();
        job_.signals = signals_.data(), job_.signal_count = signals_.size();
        job_.taps = taps.data(), job_.tap_count = taps.size();
        return &job_;
    }

  private:
    enum Kind { symbols, drive, channels, spikes };

    std::vector<int64_t> integers(const std::string& name) {
        return archive_[name].list<int64_t>();
    }

    void add_input(const Path& data, const std::string& k) {
        enum { kArray, kKind, kPeriod, kRowBytes, kPoolCount, kPoolSize };
        const auto numbers = integers("input " + k);
        const Kind kind = kinds_.emplace_back(Kind(numbers.at(kKind)));
        std::unique_ptr<Feed>& feed = input_feeds_.emplace_back();
        if (kind != spikes) {
            const Path rows = data / ("input-" + k + ".bin");
            feed = std::make_unique<Feed>(rows, numbers.at(kRowBytes), numbers.at(kPeriod));
        }
        sorn::Input& input = inputs_.emplace_back();
        input.array = numbers.at(kArray);
        input.amplitude = archive_["amplitude " + k].list<double>().at(0);
        input.pools = archive_["pools " + k].as<int32_t>();
        input.pool_count = numbers.at(kPoolCount);
        input.pool_size = numbers.at(kPoolSize);
        input.spikes = archive_["spikes " + k].as<int64_t>();
        input.spike_count = archive_["spikes " + k].bytes.size() / (2 * sizeof(int64_t));
    }

    void add_signal(const Path& data, const std::string& k) {
        enum { kArray, kPeriod };
        const auto numbers = integers("signal " + k);
        const Path rows = data / ("signal-" + k + ".bin");
        signal_feeds_.emplace_back(rows, sizeof(double), numbers.at(kPeriod));
        signals_.push_back({numbers.at(kArray), nullptr});
    }

    // The numbers are the first fields of a `sorn::Tap`, and then the bytes of one row.
    void add_tap(const std::string& k) {
        const auto n = integers("tap " + k);
        const int64_t bytes = row_bytes.emplace_back(n.at(12));
        const auto kind = sorn::Tap::Kind(n[0]);
        sorn::Tap tap{kind, n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10], n[11]};
        Archive::Entry& units = archive_["units " + k];
        if (!units.bytes.empty()) tap.units = units.as<int32_t>();
        const bool of_spikes = kind == sorn::Tap::spikes;
        tap.capacity = of_spikes ? (1 << 18) + tap.width : largest_job / tap.every + 1;
        tap.out = buffers_.emplace_back(tap.capacity * bytes).data();
        taps.push_back(tap);
    }

    Archive archive_;
    sorn::Job job_{};
    std::vector<sorn::Signal> signals_;
    std::deque<Feed> signal_feeds_;
    std::vector<sorn::Input> inputs_;
    std::vector<Kind> kinds_;
    std::vector<std::unique_ptr<Feed>> input_feeds_;
    std::deque<std::vector<char>> buffers_;
};
