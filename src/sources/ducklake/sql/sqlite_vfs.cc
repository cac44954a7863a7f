#include "sources/ducklake/sql/sqlite_vfs.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "sources/ducklake/sql/kept_descriptor.h"

namespace skipstone::sql {
namespace {

// The bytes that every SQLite locks, from https://www.sqlite.org/lockingv3.html and walformat.html.
constexpr off_t kPendingByte = 0x40000000;
constexpr off_t kReservedByte = kPendingByte + 1;
constexpr off_t kFirstSharedByte = kPendingByte + 2;
constexpr off_t kSharedBytes = 510;
constexpr off_t kFirstWalLockByte = 120;
constexpr off_t kWalUsersByte = kFirstWalLockByte + SQLITE_SHM_NLOCK;

int TakeLock(const KeptDescriptor& file, int type, off_t start, off_t length) {
  if (file.Lock(type, start, length)) return SQLITE_OK;
  return errno == EAGAIN || errno == EACCES ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

// The file FILE-shm, which all users of a database in WAL mode map into their memory.
class WalIndex {
 public:
  WalIndex(std::string path, KeptDescriptor file)
      : path_(std::move(path)), file_(std::move(file)) {}
  ~WalIndex() {
    for (const std::span<char> mapping : mappings_) munmap(mapping.data(), mapping.size());
  }
  WalIndex(const WalIndex&) = delete;
  WalIndex& operator=(const WalIndex&) = delete;

  // `out` stays null if the region is not there, unless `extend` makes it.
  int Map(int region, int size, bool extend, void volatile** out) {
    if (const int joined = Join(); joined != SQLITE_OK) return joined;
    const int done = file_.writable() ? SQLITE_OK : SQLITE_READONLY;
    while (std::cmp_less_equal(mappings_.size(), region)) {
      const off_t end = (std::ssize(mappings_) + 1) * size;
      struct stat status{};
      if (fstat(file_.number(), &status) != 0) return SQLITE_IOERR_SHMSIZE;
      if (status.st_size < end) {
        if (!extend) return done;
        // On a full disk, a write to a mapped hole would kill the process.
        if (posix_fallocate(file_.number(), end - size, size) != 0) return SQLITE_IOERR_SHMSIZE;
      }
      const off_t start = (end - size) / getpagesize() * getpagesize();
      const int rights = PROT_READ | (file_.writable() ? PROT_WRITE : 0);
      void* const memory = mmap(nullptr, end - start, rights, MAP_SHARED, file_.number(), start);
      if (memory == MAP_FAILED) return SQLITE_IOERR_SHMMAP;
      mappings_.emplace_back(static_cast<char*>(memory), end - start);
    }
    *out = mappings_[region].last(size).data();
    return done;
  }

  int Lock(int first, int count, int flags) const {
    int type = (flags & SQLITE_SHM_SHARED) != 0 ? F_RDLCK : F_WRLCK;
    if ((flags & SQLITE_SHM_UNLOCK) != 0) type = F_UNLCK;
    return file_.Lock(type, kFirstWalLockByte + first, count) ? SQLITE_OK : SQLITE_BUSY;
  }

  void Delete() const { unlink(path_.c_str()); }

 private:
  // Every user holds a read lock on one byte. The first finds what a crash may have left, and
  // empties the file under a write lock.
  int Join() {
    if (joined_) return SQLITE_OK;
    const int others = file_.OthersLock(kWalUsersByte, 1);
    if (others < 0) return SQLITE_IOERR_LOCK;
    if (others == F_WRLCK) return SQLITE_BUSY;
    if (others == F_UNLCK) {
      if (!file_.writable()) return SQLITE_READONLY_CANTINIT;
      if (const int code = TakeLock(file_, F_WRLCK, kWalUsersByte, 1); code != SQLITE_OK)
        return code;
      if (ftruncate(file_.number(), 0) != 0) return SQLITE_IOERR_SHMOPEN;
    }
    const int code = TakeLock(file_, F_RDLCK, kWalUsersByte, 1);
    joined_ = code == SQLITE_OK;
    return code;
  }

  std::string path_;
  KeptDescriptor file_;
  bool joined_ = false;
  std::vector<std::span<char>> mappings_;  // Each ends with its region.
};

// The members return SQLite's codes.
class DatabaseFile : public sqlite3_file {
 public:
  // SQLite keeps `path` for as long as the file is open.
  DatabaseFile(const char* path, KeptDescriptor file, bool writable)
      : sqlite3_file(), path_(path), file_(std::move(file)), writable_(writable) {}

  int Close() {
    this->~DatabaseFile();
    return SQLITE_OK;
  }

  int Read(void* out, int size, sqlite3_int64 offset) const {
    for (std::span<char> rest(static_cast<char*>(out), size); !rest.empty();) {
      const ssize_t got = pread(file_.number(), rest.data(), rest.size(), offset);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) return SQLITE_IOERR_READ;
      if (got == 0) {
        std::ranges::fill(rest, 0);
        return SQLITE_IOERR_SHORT_READ;
      }
      rest = rest.subspan(got);
      offset += got;
    }
    return SQLITE_OK;
  }

  int Write(const void* bytes, int size, sqlite3_int64 offset) const {
    for (std::span<const char> rest(static_cast<const char*>(bytes), size); !rest.empty();) {
      const ssize_t written = pwrite(file_.number(), rest.data(), rest.size(), offset);
      if (written < 0 && errno == EINTR) continue;
      if (written <= 0) return errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
      rest = rest.subspan(written);
      offset += written;
    }
    return SQLITE_OK;
  }

  int Truncate(sqlite3_int64 size) const {
    return ftruncate(file_.number(), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
  }

  int Sync(int /*flags*/) const {
    return fdatasync(file_.number()) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
  }

  int Size(sqlite3_int64* size) const {
    struct stat status{};
    if (fstat(file_.number(), &status) != 0) return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
  }

  int Lock(int level) {
    if (level <= level_) return SQLITE_OK;
    // Otherwise a reader that is the last to leave would write the log into the database.
    if (level > SQLITE_LOCK_SHARED && !writable_) return SQLITE_READONLY;
    int code = SQLITE_OK;
    if (level == SQLITE_LOCK_SHARED) {
      // A writer that waits for the readers holds the pending byte, which keeps new ones out.
      code = TakeLock(file_, F_RDLCK, kPendingByte, 1);
      if (code == SQLITE_OK) code = TakeLock(file_, F_RDLCK, kFirstSharedByte, kSharedBytes);
      file_.Lock(F_UNLCK, kPendingByte, 1);
    } else if (level == SQLITE_LOCK_RESERVED) {
      code = TakeLock(file_, F_WRLCK, kReservedByte, 1);
    } else {
      code = TakeLock(file_, F_WRLCK, kPendingByte, 1);
      if (code != SQLITE_OK) return code;
      level_ = SQLITE_LOCK_PENDING;
      code = TakeLock(file_, F_WRLCK, kFirstSharedByte, kSharedBytes);
    }
    if (code == SQLITE_OK) level_ = level;
    return code;
  }

  int Unlock(int level) {
    if (level >= level_) return SQLITE_OK;
    level_ = level;
    const int shared = level == SQLITE_LOCK_SHARED ? F_RDLCK : F_UNLCK;
    const bool done =
        file_.Lock(shared, kFirstSharedByte, kSharedBytes) && file_.Lock(F_UNLCK, kPendingByte, 2);
    return done ? SQLITE_OK : SQLITE_IOERR_UNLOCK;
  }

  int IsReserved(int* reserved) const {
    const int others = file_.OthersLock(kReservedByte, 1);
    *reserved = int{level_ > SQLITE_LOCK_SHARED || others != F_UNLCK};
    return others < 0 ? SQLITE_IOERR_CHECKRESERVEDLOCK : SQLITE_OK;
  }

  int Control(int request, void* answer) const {
    if (request == SQLITE_FCNTL_HAS_MOVED) {
      *static_cast<int*>(answer) = int{file_.HasLeft(path_)};
    } else if (request == kIsLockedInThisProcess) {
      *static_cast<int*>(answer) = int{file_.IsLockedInThisProcess()};
    } else {
      return SQLITE_NOTFOUND;
    }
    return SQLITE_OK;
  }

  int MapWalIndex(int region, int size, int extend, void volatile** out) {
    *out = nullptr;
    if (!wal_index_ && !OpenWalIndex()) return SQLITE_CANTOPEN;
    return wal_index_->Map(region, size, extend != 0, out);
  }

  int LockWalIndex(int first, int count, int flags) const {
    return wal_index_ ? wal_index_->Lock(first, count, flags) : SQLITE_IOERR_SHMLOCK;
  }

  int CloseWalIndex(int and_delete) {
    if (wal_index_ && and_delete != 0) wal_index_->Delete();
    wal_index_.reset();
    return SQLITE_OK;
  }

 private:
  bool OpenWalIndex() {
    struct stat database{};
    if (fstat(file_.number(), &database) != 0) return false;
    std::string path = std::string(path_) + "-shm";
    const bool is_new = access(path.c_str(), F_OK) != 0;
    const mode_t mode = database.st_mode & 0666;
    auto file = KeptDescriptor::Open(path, mode);
    if (!file) return false;
    if (is_new) {
      // Whoever may use the database must be able to use this. Only root can give it away.
      fchmod(file->number(), mode);
      std::ignore = fchown(file->number(), database.st_uid, database.st_gid);
    }
    wal_index_.emplace(std::move(path), *std::move(file));
    return true;
  }

  const char* path_;
  KeptDescriptor file_;
  bool writable_;
  int level_ = SQLITE_LOCK_NONE;
  std::optional<WalIndex> wal_index_;
};

// A member as the C function that SQLite calls.
template <auto kMember, typename... Args>
int CallMember(sqlite3_file* file, Args... args) {
  try {
    return (static_cast<DatabaseFile*>(file)->*kMember)(args...);
  } catch (const std::bad_alloc&) {
    return SQLITE_IOERR_NOMEM;
  }
}

constexpr sqlite3_io_methods kDatabaseFileMethods = {
    .iVersion = 2,
    .xClose = CallMember<&DatabaseFile::Close>,
    .xRead = CallMember<&DatabaseFile::Read>,
    .xWrite = CallMember<&DatabaseFile::Write>,
    .xTruncate = CallMember<&DatabaseFile::Truncate>,
    .xSync = CallMember<&DatabaseFile::Sync>,
    .xFileSize = CallMember<&DatabaseFile::Size>,
    .xLock = CallMember<&DatabaseFile::Lock>,
    .xUnlock = CallMember<&DatabaseFile::Unlock>,
    .xCheckReservedLock = CallMember<&DatabaseFile::IsReserved>,
    .xFileControl = CallMember<&DatabaseFile::Control>,
    // These two are as in SQLite's own.
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = CallMember<&DatabaseFile::MapWalIndex>,
    .xShmLock = CallMember<&DatabaseFile::LockWalIndex>,
    .xShmBarrier = [](sqlite3_file*) { __sync_synchronize(); },
    .xShmUnmap = CallMember<&DatabaseFile::CloseWalIndex>,
    .xFetch = nullptr,
    .xUnfetch = nullptr,
};

sqlite3_vfs* UnixVfs() { return sqlite3_vfs_find("unix"); }

int OpenSqliteFile(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* out, int flags,
                   int* flags_granted) {
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0 || path == nullptr) {
    return UnixVfs()->xOpen(UnixVfs(), path, out, flags, flags_granted);
  }
  out->pMethods = nullptr;
  try {
    auto file = KeptDescriptor::Open(path);
    if (!file) return SQLITE_CANTOPEN;
    if (!file->writable()) flags = (flags & ~SQLITE_OPEN_READWRITE) | SQLITE_OPEN_READONLY;
    if (flags_granted != nullptr) *flags_granted = flags;
    const bool writable = (flags & SQLITE_OPEN_READWRITE) != 0;
    (new (out) DatabaseFile(path, *std::move(file), writable))->pMethods = &kDatabaseFileMethods;
    return SQLITE_OK;
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
  }
}

}  // namespace

const char* SqliteVfs() {
  static sqlite3_vfs vfs = [] {
    sqlite3_vfs ours = *UnixVfs();
    ours.zName = "skipstone";
    ours.szOsFile = std::max<int>(ours.szOsFile, sizeof(DatabaseFile));
    ours.xOpen = OpenSqliteFile;
    return ours;
  }();
  [[maybe_unused]] static const int registered = sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
  return vfs.zName;
}

}  // namespace skipstone::sql
