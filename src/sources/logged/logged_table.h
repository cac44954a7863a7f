// What Delta and Iceberg have in common: a log that lists Parquet files in parts, such as commits
// or manifests, with partition values and statistics for each file.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/memo.h"
#include "skipstone/table_options.h"
#include "sources/logged/stable_row_ids.h"
#include "table/buckets.h"
#include "table/row_numbering.h"
#include "table/table_state.h"

namespace skipstone::logged {

// `folder`, which starts from `base` if it is relative, as an absolute path that ends in a slash.
std::string RootAt(std::string_view folder, const std::string& base);

struct Place {
  // Refuses the options that are for plain files. `kind` is such as "a Delta table".
  static Result<Place> Of(std::string root, const std::string& base, const OpenOptions& options,
                          std::string_view kind);
  static Place Read(io::WireReader& in);
  void Write(io::WireWriter& out) const;

  std::string root;       // Absolute, and ending in a slash.
  std::string index_dir;  // The same, or empty for the default.
};

// What is in the folder of a log. Nothing if there is no such folder, or the address is faulty.
Result<std::vector<io::FileIdentity>> ListLog(const std::string& folder, Operation& operation);

// The plain path for a `file:` URI. Escapes stay as they are, and so does any other address.
std::string_view WithoutFileScheme(std::string_view address);

// A catalog id for a file, from what tells it apart from any other that has had its name.
int64_t VersionOfFile(uint64_t table, int64_t written);

// The statistics of a part's files as they are stored, until a filter names a column. They may be
// far larger than the list of files, so they are kept only in the context's cache.
struct StoredStatistics {
  std::string_view operator[](size_t file) const {
    const size_t begin = file == 0 ? 0 : ends[file - 1];
    return std::string_view(bytes).substr(begin, ends[file] - begin);
  }
  void EndFile() { ends.push_back(bytes.size()); }
  int64_t memory_bytes() const { return bytes.capacity() + (ends.capacity() * sizeof(size_t)); }

  std::string bytes;
  std::vector<size_t> ends;
};

class LoggedTable : public table::TableState {
 public:
  // -1 for what the log does not say.
  struct Extent {
    int64_t rows = -1;
    int64_t first_row_id = -1;
  };

  const std::shared_ptr<const table::TableSchema>& schema() const final { return schema_; }
  int64_t num_files() const final { return starts_.back(); }
  Result<table::DataFile> File(int64_t index, Operation& operation) const final;
  std::vector<const table::EvidenceSource*> own_evidence() const final;
  const table::RowLocator* locator() const final;
  Result<bool> LearnRowIds(int64_t files, Operation& operation) const final;
  index::IndexPlace index_place() const final;

  // Reads the footer if the log has no row count. REQUIRES: LoadFiles() has covered the file.
  Result<Extent> FullExtent(int64_t index, Operation& operation) const;

 protected:
  enum class Facts : uint8_t { kPartitions, kStatistics };
  // About one column, with a zone for each file of the table.
  struct Learned {
    prune::Evidence evidence;
    table::FileBuckets buckets;  // Sized if it has a function.
    std::vector<bool> parts;     // Those that have been asked.
  };

  // Row ids are stable if the schema's rules say that files keep them, and otherwise positions.
  // `order` stands for the files and their order.
  LoggedTable(Place place, std::shared_ptr<const table::TableSchema> schema,
              std::span<const int64_t> files_in_parts, std::string_view order);

  const Place& place() const { return place_; }
  int64_t num_parts() const { return std::ssize(starts_) - 1; }
  int64_t FirstFile(int64_t part) const { return starts_[part]; }
  int64_t PartOf(int64_t file) const;
  // Each once, ascending.
  std::vector<int64_t> PartsOf(std::span<const int64_t> files) const;
  // Null if the path is that of a meta column, or of one that cannot have evidence.
  const table::Column* LeafAt(const filter::ColumnPath& path) const;
  std::string RowIdNote() const;

  // As File(), but for row ids that are positions.
  virtual Result<table::DataFile> ListedFile(int64_t index, Operation& operation) const = 0;
  // REQUIRES: LoadFiles() has covered the file.
  virtual Extent ListedExtent(int64_t index) const = 0;
  // Whether the log may have such facts about a column for which LeafAt() is set.
  virtual bool Records(Facts facts, const filter::ColumnPath& column) const = 0;
  // The hash of the column's buckets, if any files may be in one.
  virtual table::FileBuckets::Function BucketFunction(const filter::ColumnPath& /*column*/) const {
    return nullptr;
  }
  // Fills in the zones of one part's files, while other threads do so for other parts.
  virtual Status Learn(Facts facts, const filter::ColumnPath& column, int64_t part, Learned& out,
                       Operation& operation) const = 0;

 private:
  // Asks each part about each column once, and only when one of its files is undecided.
  class Source final : public table::EvidenceSource {
   public:
    Source(const LoggedTable& table, Facts facts) : table_(table), facts_(facts) {}

    std::string evidence_name() const override;
    Result<std::shared_ptr<const prune::Evidence>> FileEvidence(
        const filter::ColumnPath& column, std::span<const int64_t> undecided,
        Operation& operation) const override;

   private:
    Status LearnNames(int64_t part, Learned& out, Operation& operation) const;

    const LoggedTable& table_;
    Facts facts_;
    Memos<Learned, std::vector<int>> columns_;
  };

  class LiveRowsByPosition final : public table::RowLocator {
   public:
    explicit LiveRowsByPosition(const LoggedTable& table) : table_(table) {}
    Result<std::vector<table::RowAddress>> Locate(std::span<const int64_t> row_ids,
                                                  Operation& operation) const override;

   private:
    const LoggedTable& table_;
  };

  bool has_stable_ids() const { return schema_->rules().files_keep_ids; }
  Status CountRows(int64_t first, std::span<int64_t> rows, Operation& operation) const;

  Place place_;
  std::shared_ptr<const table::TableSchema> schema_;
  std::vector<int64_t> starts_;  // The first file of each part, and then the number of files.
  Source partitions_{*this, Facts::kPartitions};
  Source statistics_{*this, Facts::kStatistics};
  table::RowNumbering numbering_;
  LiveRowsByPosition by_position_{*this};
  StableRowIds stable_ids_{*this};
};

}  // namespace skipstone::logged
