// One file of a table, whatever its format: schema, row groups, evidence, cost and column readers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/column_reader.h"
#include "format/file_schema.h"
#include "io/file.h"
#include "prune/evidence.h"
#include "skipstone/decoder.h"

namespace skipstone::io {
class WireReader;
class WireWriter;
}  // namespace skipstone::io

namespace skipstone::format {

// The unit of skipping by statistics, and of work for one thread. A format that has no such thing
// cuts its rows as it likes, but in the same way in every process.
struct RowGroup {
  int64_t first_row = 0;  // Counted from the start of the file.
  int64_t num_rows = 0;
};

// What reading all of a field in one row group takes. Estimates serve.
struct ColumnCost {
  int64_t bytes = 0;          // Uncompressed.
  int64_t pages = 0;          // A page is the least that is read for one row.
  int64_t working_bytes = 0;  // What pages and dictionaries take while they are read.
  bool compressed = false;
};

// Which evidence a file has about a field in one row group, beyond that about the whole group.
struct FineEvidence {
  bool pages = false;
  bool bloom_filter = false;
};

// One zone per page of a field in one row group.
struct PageEvidence {
  std::vector<int64_t> first_rows;  // Counted from the start of the row group. The first is 0.
  std::shared_ptr<const prune::Evidence> evidence;
};

// Stored bytes that are read if any of some rows of the row group is.
struct PageRun {
  int64_t first_row = 0;
  int64_t end_row = 0;
  int64_t pages = 0;  // 0 for a dictionary.
  int64_t bytes = 0;
};

// For people.
struct FileDescription {
  int64_t bytes = 0;
  std::string writer;  // As printable text. Empty if unknown.
  std::set<std::string> codecs;
  int64_t groups_with_page_index = 0;
  int64_t groups_with_bloom_filter = 0;
  bool rewrite_speeds_lookups = false;  // Another program wrote it, with huge or unindexed pages.
};

// One operation's use of one file, or of several that hold different columns of the same rows.
// Thread-safe. Errors do not name the file. Every `field` is one of schema()'s that is top-level or
// reached through structs. Evidence is about values of the type that the field has in the file, and
// by default there is none.
class FileReader {
 public:
  virtual ~FileReader() = default;

  virtual Operation& operation() const = 0;
  virtual const std::shared_ptr<const FileSchema>& schema() const = 0;
  // They follow each other without gaps.
  virtual std::span<const RowGroup> groups() const = 0;
  int64_t num_rows() const;

  // One zone per row group.
  virtual Result<prune::Evidence> GroupEvidence(const FileField& field, int first_group,
                                                int num_groups) const;
  // Reads nothing.
  virtual Result<FineEvidence> FineEvidenceOf(const FileField& field, int group) const;
  // Unset if it would show no more than GroupEvidence().
  virtual Result<std::optional<PageEvidence>> ReadPageEvidence(const FileField& field,
                                                               int group) const;
  // For a format without statistics: one zone per row group, if earlier filters have read all of
  // the field and its bounds were kept. Processes differ in this, so no plan may rest on it.
  virtual Result<std::optional<prune::Evidence>> RecalledEvidence(const FileField& field) const;
  // False only if a Bloom filter proves that no row of the group equals `value`.
  virtual bool MayContain(const FileField& field, int group, const types::ValueView& value) const;

  virtual Result<ColumnCost> Cost(const FileField& field, int group) const = 0;
  // For Explain. By default one run, from Cost().
  virtual Result<std::vector<PageRun>> Pages(const FileField& field, int group) const;
  // Unset if the rows are in no file.
  virtual Result<std::optional<FileDescription>> Describe() const = 0;

  // Reads nothing yet. REQUIRES: this outlives the result.
  virtual std::unique_ptr<GroupInput> OpenGroup(int group, Reach reach, Decoder decoder) const = 0;
  // An error, which names the file, if it was written to since it was listed. Call it before
  // trusting what was read.
  virtual Status CheckUnchanged() const = 0;
};

struct OpenOptions {
  int64_t metadata_bytes = 0;  // A hint of how much of the file's end describes it. 0: unknown.
  // What the operation's first open of the file adds one to, if anything.
  std::optional<runtime::Counter> counter = runtime::Counter::kDataFilesOpened;
};

// How a DataFile is stored: a format, with whatever it needs besides the file's identity, such as
// the other files of a Lance fragment. Immutable. Errors name the file.
//
// To add a format, implement this and FileReader in a new folder, and list it in api/formats.cc.
class FileFormat {
 public:
  virtual ~FileFormat() = default;

  // Called often, twice for a take of one row: keep what is costly in the context's cache.
  // REQUIRES: this and `operation` outlive the result.
  virtual Result<std::unique_ptr<FileReader>> Open(const io::FileIdentity& file,
                                                   const OpenOptions& options,
                                                   Operation& operation) const = 0;
  // Holds all of the file against its checksums, reading it afresh. By default only opens it.
  virtual Status Check(const io::FileIdentity& file, const OpenOptions& options,
                       Operation& operation) const;

  // For tasks that travel. Starts with the string that names the format in api/formats.cc. The
  // function that is listed there reads the rest.
  virtual void Write(io::WireWriter& out) const = 0;
};

using FormatPtr = std::shared_ptr<const FileFormat>;
// Reads what FileFormat::Write() wrote. If that makes no sense it fails `in`, and may give null.
using ReadFormat = FormatPtr (*)(io::WireReader& in);

}  // namespace skipstone::format
