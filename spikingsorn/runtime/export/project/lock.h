// One writer at a time, by the rules of spikingsorn/locks.py. Where flock is missing, the holder
// names itself in a file and keeps touching it. That claim ends with the process if it is on this
// machine, else when it has gone quiet.
#pragma once
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/time.h>

#include <ctime>
#include <fstream>

#include "files.h"

class Lock {
  public:
    explicit Lock(const Path& folder) : file_(folder / "lock", O_RDWR | O_CREAT) {
        if (flock(file_.descriptor(), LOCK_EX | LOCK_NB) == 0) return;
        const int cause = errno;
        const std::string busy = "another process is writing " + folder.string();
        if (cause == EWOULDBLOCK) throw std::runtime_error(busy);
        if (cause != ENOLCK && !unsupported(cause))
            throw std::runtime_error("cannot lock " + folder.string() + ": " + strerror(cause));

        const Path claim = folder / "lock.owner";
        if (abandoned(claim)) unlink(claim.c_str());
        if (std::filesystem::exists(claim))
            throw std::runtime_error(busy + ". If it has ended, wait " +
                                     std::to_string(kQuietSeconds) + " s or remove " +
                                     claim.string());
        const std::string owner = host() + " " + std::to_string(getpid()) + "\n";
        File(claim, O_WRONLY | O_CREAT | O_EXCL).write(owner.data(), owner.size());
        claim_ = claim;
    }
    ~Lock() {
        if (!claim_.empty()) unlink(claim_.c_str());
    }

    void touch() const {
        if (!claim_.empty()) utimes(claim_.c_str(), nullptr);
    }

  private:
    static constexpr int kQuietSeconds = 120;

    static std::string host() {
        char name[256] = {};
        gethostname(name, sizeof name - 1);
        return name;
    }

    static bool abandoned(const Path& claim) {
        struct stat status;
        if (stat(claim.c_str(), &status) != 0) return false;
        std::ifstream file(claim.string());
        std::string machine;
        pid_t process = 0;
        if (file >> machine >> process && machine == host())
            return kill(process, 0) != 0 && errno == ESRCH;
        return std::time(nullptr) - status.st_mtime > kQuietSeconds;
    }

    File file_;
    Path claim_;
};
