// SQLite's access to database files, made safe beside another copy of SQLite in the process.
#pragma once

namespace skipstone::sql {

// The name of a virtual file system for sqlite3_open_v2().
//
// SQLite's own takes POSIX locks, which belong to the process, and settles conflicts within the
// process in its own memory. A second copy, such as DuckDB's, sees neither. This one locks the same
// bytes through a KeptDescriptor. Journals and logs carry no locks, and are left to SQLite.
const char* SqliteVfs();

// For sqlite3_file_control(). Sets an int to whether another SQLite in this process has a lock.
inline constexpr int kIsLockedInThisProcess = 0x536B6970;

}  // namespace skipstone::sql
