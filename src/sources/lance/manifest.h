// A Lance manifest: all of one version of a dataset. Parsing it does no I/O.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/lance/schema.h"

namespace skipstone::lance {

// Where a file lies: in the dataset's own folder, or under one of the manifest's base paths.
struct FilePlace {
  std::string name;
  std::optional<int64_t> base;
};

struct DataFileEntry {
  FilePlace place;
  int64_t bytes = 0;  // 0: unknown.
  // As in FragmentFile. A legacy file has no `columns`.
  std::vector<int64_t> field_ids;
  std::vector<int64_t> columns;
};

struct DeletionEntry {
  FilePlace place;
  bool is_bitmap = false;  // Otherwise it is an Arrow file.
  int64_t rows = 0;        // 0: unknown.
};

struct FragmentEntry {
  int64_t id = 0;
  int64_t rows = 0;  // Deleted ones included.
  std::vector<DataFileEntry> files;
  std::optional<DeletionEntry> deletions;
  std::string_view row_ids;  // An encoded RowIdSequence, if row ids are stable.
  // A hash of `files`. A fragment keeps its id when a column is rewritten, but not this.
  uint64_t contents = 0;
};

// Immutable. Its views point into `bytes`.
struct Manifest {
  struct Base {
    std::string path;
    bool is_dataset = false;  // Otherwise files lie right in it, whatever their kind.
  };

  // `bytes` are a whole file's. Refuses the features that we lack. Errors do not name the file.
  static Result<std::shared_ptr<const Manifest>> Parse(std::string bytes);

  // The path of a file that belongs in `folder`, such as "data/", of the dataset at `root`.
  // REQUIRES: if `place` has a base, it is one of `bases`, as those of `fragments` are.
  std::string PathOf(const std::string& root, std::string_view folder,
                     const FilePlace& place) const;

  std::string bytes;
  int64_t version = 0;
  bool has_stable_row_ids = false;
  std::shared_ptr<const Schema> schema;
  std::vector<FragmentEntry> fragments;
  std::vector<int64_t> by_id;  // Indices into `fragments`, ascending by their ids.
  std::map<int64_t, Base> bases;
  std::string_view index_section;  // An encoded IndexSection. Empty if there is none.

  // The index of the fragment with this id, or -1.
  int64_t FindFragment(int64_t id) const;
};

}  // namespace skipstone::lance
