// Files whose every operation is checked, and the archives of named arrays that storage/journal.py
// also writes.
#pragma once
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

using Path = std::filesystem::path;

inline bool unsupported(int error) {
    return error == ENOSYS || error == ENOTSUP || error == EOPNOTSUPP;
}

class File {
  public:
    File(const Path& path, int flags) : path_(path), descriptor_(open(path.c_str(), flags, 0666)) {
        check(descriptor_ >= 0, "open");
    }
    File(const File&) = delete;
    ~File() { close(descriptor_); }

    int64_t size() const { return std::filesystem::file_size(path_); }
    int descriptor() const { return descriptor_; }
    void truncate(int64_t bytes) const { check(ftruncate(descriptor_, bytes) == 0, "shorten"); }

    void sync() const {
#ifdef F_FULLFSYNC
        // On macOS, fsync leaves the data in the drive's cache. Network volumes there know only
        // fsync.
        if (fcntl(descriptor_, F_FULLFSYNC) == 0) return;
#endif
        // Many network file systems offer nothing to wait for on a folder.
        check(fsync(descriptor_) == 0 || errno == EINVAL || unsupported(errno), "write");
    }

    void read(void* data, int64_t bytes, int64_t offset) const {
        for (int64_t done = 0, count; done < bytes; done += count) {
            count =
                pread(descriptor_, static_cast<char*>(data) + done, bytes - done, offset + done);
            check(count >= 0, "read");
            if (count == 0) throw std::runtime_error(path_.string() + " is cut short");
        }
    }
    void write(const void* data, int64_t bytes) const {
        for (int64_t done = 0, count; done < bytes; done += count) {
            count = ::write(descriptor_, static_cast<const char*>(data) + done, bytes - done);
            check(count >= 0, "write");
        }
    }

  private:
    void check(bool succeeded, const std::string& action) const {
        if (!succeeded)
            throw std::runtime_error("cannot " + action + " " + path_.string() + ": " +
                                     strerror(errno));
    }
    Path path_;
    int descriptor_;
};

struct Archive {
    struct Entry {
        std::string name;
        std::vector<char> bytes;

        template <class T>
        T* as() {
            return reinterpret_cast<T*>(bytes.data());
        }
        template <class T>
        std::vector<T> list() {
            return {as<T>(), as<T>() + bytes.size() / sizeof(T)};
        }
    };
    std::vector<Entry> entries;

    explicit Archive(const Path& path) {
        const File file(path, O_RDONLY);
        int64_t offset = 0, head[2];
        const auto next = [&](void* data, int64_t bytes) {
            file.read(data, bytes, offset), offset += bytes;
        };
        next(head, sizeof head);
        if (std::memcmp(head, kMagic, 8) != 0)
            throw std::runtime_error(path.string() + " is of another format");
        for (int64_t count = head[1]; count > 0; count--) {
            next(head, sizeof head);
            if (uint64_t(head[0]) > 4096 || uint64_t(head[1]) > uint64_t(file.size()))
                throw std::runtime_error(path.string() + " is damaged");
            Entry& entry =
                entries.emplace_back(Entry{std::string(head[0], ' '), std::vector<char>(head[1])});
            next(entry.name.data(), head[0]);
            next(entry.bytes.data(), head[1]);
        }
    }

    Entry& operator[](const std::string& name) {
        for (Entry& entry : entries)
            if (entry.name == name) return entry;
        throw std::runtime_error("the data lack the entry '" + name + "'");
    }

    // At any moment the file is either the old one or the whole new one.
    void write(const Path& path) const {
        const Path draft = Path(path).replace_extension(".draft");
        const File file(draft, O_WRONLY | O_CREAT | O_TRUNC);
        const int64_t count = entries.size();
        file.write(kMagic, 8), file.write(&count, sizeof count);
        for (const Entry& entry : entries) {
            const int64_t head[2] = {int64_t(entry.name.size()), int64_t(entry.bytes.size())};
            file.write(head, sizeof head);
            file.write(entry.name.data(), entry.name.size());
            file.write(entry.bytes.data(), entry.bytes.size());
        }
        file.sync();
        std::filesystem::rename(draft, path);
        File(path.parent_path(), O_RDONLY).sync();
    }

    static constexpr const char* kMagic = "SORNARC1";
};
