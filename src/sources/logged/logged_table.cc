#include "sources/logged/logged_table.h"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <system_error>
#include <utility>

#include <arrow/type.h>
#include "base/sort_unique.h"
#include "format/parquet/parquet.h"
#include "index/index_place.h"
#include "index/zones.h"
#include "io/address.h"
#include "io/folder.h"
#include "io/storage.h"
#include "io/wire.h"
#include "table/live_rows.h"

namespace skipstone::logged {
namespace {

std::vector<int64_t> StartsOf(std::span<const int64_t> sizes) {
  std::vector<int64_t> starts(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  return starts;
}

std::shared_ptr<const table::TableSchema> TiedToOrder(
    std::shared_ptr<const table::TableSchema> schema, std::string_view order) {
  if (schema->rules().files_keep_ids) return schema;
  table::TableRules rules = schema->rules();
  rules.numbering_id = Concat("version-", index::BloomHash(order));
  return std::make_shared<table::TableSchema>(std::move(rules), schema->columns());
}

}  // namespace

std::string RootAt(std::string_view folder, const std::string& base) {
  while (folder.starts_with("./")) folder.remove_prefix(2);
  std::string root = io::AbsoluteFolder(base, std::string(folder == "." ? "" : folder));
  while (root.ends_with("//") && !root.ends_with("://")) root.pop_back();
  return root;
}

Result<Place> Place::Of(std::string root, const std::string& base, const OpenOptions& options,
                        std::string_view kind) {
  if (options.schema) {
    return Error(ErrorKind::kArgument, root, " is ", kind, ", which has its own schema");
  }
  Place place = {std::move(root)};
  if (!options.index_dir.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::string index_dir, io::ExpandPath(options.index_dir));
    place.index_dir = io::AbsoluteFolder(base, index_dir);
  }
  return place;
}

Place Place::Read(io::WireReader& in) { return {in.String(), in.String()}; }

void Place::Write(io::WireWriter& out) const {
  out.String(root);
  out.String(index_dir);
}

Result<std::vector<io::FileIdentity>> ListLog(const std::string& folder, Operation& operation) {
  // What is wrong with an address is better said by whoever tries it next.
  std::error_code ignored;
  if (io::IsRemote(folder) ? !io::CheckUri(folder).ok()
                           : !std::filesystem::is_directory(folder, ignored)) {
    return std::vector<io::FileIdentity>();
  }
  return io::ListFolder(folder, operation);
}

std::string_view WithoutFileScheme(std::string_view address) {
  for (const std::string_view scheme : {"file://localhost/", "file:///", "file:/"}) {
    if (address.starts_with(scheme)) return address.substr(scheme.size() - 1);
  }
  return address;
}

int64_t VersionOfFile(uint64_t table, int64_t written) {
  return static_cast<int64_t>(
      index::BloomHash(types::Int128{written ^ static_cast<int64_t>(table)}) >> 1);
}

LoggedTable::LoggedTable(Place place, std::shared_ptr<const table::TableSchema> schema,
                         std::span<const int64_t> files_in_parts, std::string_view order)
    : place_(std::move(place)),
      schema_(TiedToOrder(std::move(schema), order)),
      starts_(StartsOf(files_in_parts)),
      numbering_(starts_.back(), *schema_,
                 [this](int64_t first, std::span<int64_t> rows, Operation& operation) {
                   return CountRows(first, rows, operation);
                 }) {}

int64_t LoggedTable::PartOf(int64_t file) const {
  return std::ranges::upper_bound(starts_, file) - starts_.begin() - 1;
}

std::vector<int64_t> LoggedTable::PartsOf(std::span<const int64_t> files) const {
  std::vector<int64_t> parts;
  for (const int64_t file : files) {
    if (parts.empty() || file < starts_[parts.back()] || file >= starts_[parts.back() + 1]) {
      parts.push_back(PartOf(file));
    }
  }
  SortUnique(parts);
  return parts;
}

const table::Column* LoggedTable::LeafAt(const filter::ColumnPath& path) const {
  if (schema_->meta_column(path.indices[0])) return nullptr;
  const table::Column* column = nullptr;
  for (const int index : path.indices) {
    column = &(column == nullptr ? schema_->columns() : column->children)[index];
    if (!column->refusal.empty() || column->variant != table::Variant::kNo) return nullptr;
  }
  // The bounds of a geometry are corners, not values.
  return column->children.empty() && !table::IsGeometry(*column) ? column : nullptr;
}

std::string LoggedTable::RowIdNote() const {
  return has_stable_ids()
             ? "Row ids are stable: a row keeps its id through updates and compaction."
             : "Row ids are not stable: they are positions within this version of the table.";
}

Result<table::DataFile> LoggedTable::File(int64_t index, Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(table::DataFile file, ListedFile(index, operation));
  if (has_stable_ids()) return file;
  const std::optional<prune::RowRange> rows = numbering_.RowsOf(index);
  file.first_row_id = rows ? rows->begin : -1;
  return file;
}

Result<LoggedTable::Extent> LoggedTable::FullExtent(int64_t index, Operation& operation) const {
  Extent extent = ListedExtent(index);
  if (extent.rows >= 0) return extent;
  io::InputFile input(identity(index), operation);
  ARROW_ASSIGN_OR_RAISE(const parquet::FileSummary summary, parquet::Summarize(input));
  extent.rows = summary.num_rows;
  return extent;
}

Status LoggedTable::CountRows(int64_t first, std::span<int64_t> rows, Operation& operation) const {
  std::vector<int64_t> files(rows.size());
  std::iota(files.begin(), files.end(), first);
  ARROW_RETURN_NOT_OK(LoadFiles(files, operation));
  std::erase_if(files,
                [&](int64_t file) { return (rows[file - first] = ListedExtent(file).rows) >= 0; });
  return operation.ParallelFor(runtime::Pool::kIo, std::ssize(files), 0, [&](int64_t i) {
    ARROW_ASSIGN_OR_RAISE(const Extent extent, FullExtent(files[i], operation));
    rows[files[i] - first] = extent.rows;
    return Status::OK();
  });
}

std::vector<const table::EvidenceSource*> LoggedTable::own_evidence() const {
  if (has_stable_ids()) return {&partitions_, &statistics_};
  return {&partitions_, &statistics_, &numbering_};
}

const table::RowLocator* LoggedTable::locator() const {
  if (has_stable_ids()) return &stable_ids_;
  return &by_position_;
}

Result<bool> LoggedTable::LearnRowIds(int64_t files, Operation& operation) const {
  return has_stable_ids() ? false : numbering_.Learn(files, operation);
}

// Outside the table, where VACUUM and the removal of orphans do not look.
index::IndexPlace LoggedTable::index_place() const {
  return index::IndexPlace::OfDirectory(place_.root, place_.index_dir);
}

std::string LoggedTable::Source::evidence_name() const {
  return facts_ == Facts::kPartitions ? "partition values" : "file statistics";
}

Status LoggedTable::Source::LearnNames(int64_t part, Learned& out, Operation& operation) const {
  const int64_t first = table_.FirstFile(part);
  ARROW_RETURN_NOT_OK(table_.LoadFiles({&first, 1}, operation));
  for (int64_t file = first; file < table_.FirstFile(part + 1); ++file) {
    const std::string path = table_.identity(file).path;
    out.evidence.facts[file] = prune::Evidence::kNoNulls;
    out.evidence.SetMin(file, path);
    out.evidence.SetMax(file, path);
  }
  return Status::OK();
}

Result<std::shared_ptr<const prune::Evidence>> LoggedTable::Source::FileEvidence(
    const filter::ColumnPath& column, std::span<const int64_t> undecided,
    Operation& operation) const {
  const bool of_names =
      facts_ == Facts::kPartitions &&
      table_.schema_->meta_column(column.indices[0]) == table::MetaColumn::kFilename;
  if (!of_names && (table_.LeafAt(column) == nullptr || !table_.Records(facts_, column))) {
    return nullptr;
  }
  const Memo<Learned>& memo = columns_[column.indices];
  const std::shared_ptr<const Learned> known = memo.Get();
  std::vector<int64_t> parts = table_.PartsOf(undecided);
  if (known) std::erase_if(parts, [&](int64_t part) { return known->parts[part]; });
  if (known && parts.empty())
    return std::shared_ptr<const prune::Evidence>(known, &known->evidence);

  const auto more = std::make_shared<Learned>(
      known ? *known
            : Learned{.evidence = {types::DomainOf(*column.type), table_.num_files()},
                      .parts = std::vector<bool>(table_.num_parts())});
  if (!known && !of_names && facts_ == Facts::kPartitions) {
    more->buckets = {.bucket_of = table_.BucketFunction(column), .type = column.type};
    if (more->buckets.bucket_of != nullptr) more->buckets.files.resize(table_.num_files());
  }
  ARROW_RETURN_NOT_OK(operation.ParallelFor(
      runtime::Pool::kCpu, std::ssize(parts), operation.runtime().cpu.size() - 1, [&](int64_t i) {
        return of_names ? LearnNames(parts[i], *more, operation)
                        : table_.Learn(facts_, column, parts[i], *more, operation);
      }));
  for (const int64_t part : parts) more->parts[part] = true;
  if (more->buckets.bucket_of != nullptr) more->evidence.may_contain = more->buckets;
  more->evidence.Summarize();
  memo.Set(more);
  return std::shared_ptr<const prune::Evidence>(more, &more->evidence);
}

Result<std::vector<table::RowAddress>> LoggedTable::LiveRowsByPosition::Locate(
    std::span<const int64_t> row_ids, Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(auto addresses, table_.numbering_.Locate(row_ids, operation));
  std::vector<std::span<table::RowAddress>> by_file;
  for (auto first = addresses.begin(); first != addresses.end();) {
    const auto end = std::find_if(first, addresses.end(), [&](const table::RowAddress& row) {
      return row.file != first->file;
    });
    if (first->file >= 0) by_file.emplace_back(first, end);
    first = end;
  }
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(by_file), 0, [&](int64_t i) {
        ARROW_ASSIGN_OR_RAISE(const auto file, table_.ListedFile(by_file[i][0].file, operation));
        ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(file, operation));
        for (table::RowAddress& row : by_file[i]) {
          if (live && !live->Has(row.position)) row = {};
        }
        return Status::OK();
      }));
  return addresses;
}

}  // namespace skipstone::logged
