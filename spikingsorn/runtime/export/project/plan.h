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
    std::vector<int64_t> written, checked,
        binary;  // slots that steps write; that must be finite; that must be 0 or 1
    std::vector<sorn::Tap> taps;
    int64_t threads, largest_job;

    explicit Plan(const Path& data) : archive_(data / "plan.bin") {
        const auto settings = archive_["settings"].list<int64_t>();
        threads = settings.at(0), largest_job = settings.at(1);
        item_sizes = archive_["item sizes"].list<int64_t>(),
        growing = archive_["growing"].list<int64_t>();
        checked = archive_["checked"].list<int64_t>();
        written = archive_["written"].list<int64_t>(), binary = archive_["binary"].list<int64_t>();
        for (int64_t k = 0; k < settings.at(2); k++) add_input(data, std::to_string(k));
        for (int64_t k = 0; k < settings.at(3); k++) {
            const auto numbers = archive_["signal " + std::to_string(k)].list<int64_t>();
            signal_feeds_.emplace_back(data / ("signal-" + std::to_string(k) + ".bin"), 8,
                                       numbers.at(1));
            signals_.push_back({numbers.at(0), nullptr});
        }
        for (int64_t k = 0; k < settings.at(4); k++)
            add_tap(archive_["tap " + std::to_string(k)].list<int64_t>(),
                    archive_["units " + std::to_string(k)]);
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

    void add_input(const Path& data, const std::string& k) {
        const auto numbers = archive_["input " + k].list<int64_t>();
        const Kind kind = kinds_.emplace_back(Kind(numbers.at(1)));
        const Path rows = data / ("input-" + k + ".bin");
        input_feeds_.push_back(
            kind == spikes ? nullptr : std::make_unique<Feed>(rows, numbers.at(3), numbers.at(2)));
        sorn::Input& input = inputs_.emplace_back();
        input.array = numbers.at(0),
        input.amplitude = archive_["amplitude " + k].list<double>().at(0);
        input.pools = archive_["pools " + k].as<int32_t>(), input.pool_count = numbers.at(4),
        input.pool_size = numbers.at(5);
        input.spikes = archive_["spikes " + k].as<int64_t>(),
        input.spike_count = archive_["spikes " + k].bytes.size() / 16;
    }

    void add_tap(const std::vector<int64_t>& n, Archive::Entry& units) {
        const auto kind = sorn::Tap::Kind(n.at(0));
        const int64_t capacity =
            kind == sorn::Tap::spikes ? (1 << 18) + n.at(4) : largest_job / n.at(3) + 1;
        row_bytes.push_back(n.at(12));
        char* out = buffers_.emplace_back(capacity * n[12]).data();
        const int32_t* chosen = units.bytes.empty() ? nullptr : units.as<int32_t>();
        taps.push_back({kind, n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10], n[11],
                        chosen, out, capacity, 0});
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
