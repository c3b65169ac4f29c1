// The results on disk: recordings that only grow, and a checkpoint that says how much of them is
// valid.
#pragma once
#include <algorithm>
#include <deque>

#include "files.h"
#include "lock.h"
#include "sorn/interface.h"

class Journal {
  public:
    // Takes the folder's lock and, if there is a checkpoint, puts it in place of the starting
    // `state`.
    Journal(const Path& folder, Archive& state, const std::vector<int64_t>& row_bytes,
            const std::vector<int64_t>& growing)
        : checkpoint_(folder / "checkpoint.bin"), lock_(made(folder)), row_bytes_(row_bytes) {
        const bool resumed = std::filesystem::exists(checkpoint_);
        if (resumed) {
            Archive saved(checkpoint_);
            if (saved["@run"].bytes != state["@run"].bytes)
                throw std::runtime_error(folder.string() + " holds the results of another run");
            for (auto& entry : state.entries) {
                const bool grows =
                    std::count(growing.begin(), growing.end(), &entry - state.entries.data());
                if (!grows && saved[entry.name].bytes.size() != entry.bytes.size())
                    throw std::runtime_error(checkpoint_.string() + " is damaged");
                entry.bytes = std::move(saved[entry.name].bytes);
            }
        }
        rows_ = state["@rows"].as<int64_t>();
        for (size_t k = 0; k < row_bytes.size(); k++) {
            const Path path = folder / ("recording-" + std::to_string(k) + ".bin");
            if (!resumed)
                std::filesystem::remove(path);  // not emptied, so that whoever reads it keeps it
            const File& file = streams_.emplace_back(path, O_WRONLY | O_CREAT | O_APPEND);
            if (file.size() < rows_[k] * row_bytes[k])
                throw std::runtime_error(path.string() + " is cut short");
            file.truncate(rows_[k] * row_bytes[k]);
        }
    }

    void append(const std::vector<sorn::Tap>& taps) {
        for (size_t k = 0; k < taps.size(); k++) {
            streams_[k].write(taps[k].out, taps[k].rows * row_bytes_[k]);
            rows_[k] += taps[k].rows;
        }
        lock_.touch();
    }

    void commit(const Archive& state) const {
        for (const File& file : streams_) file.sync();
        state.write(checkpoint_);
    }

  private:
    static const Path& made(const Path& folder) {
        return std::filesystem::create_directories(folder), folder;
    }

    Path checkpoint_;
    Lock lock_;
    std::vector<int64_t> row_bytes_;
    int64_t* rows_;
    std::deque<File> streams_;
};
