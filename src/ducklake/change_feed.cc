#include "ducklake/change_feed.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "ducklake/change_events.h"
#include "ducklake/lake_state.h"
#include "ducklake/text_value.h"
#include "io/wire.h"

namespace skipstone {
namespace {

// By Change, then by whether the event is half of an update.
constexpr std::array<std::array<std::string_view, 2>, 2> kChangeTypes = {{
    {"insert", "update_postimage"},
    {"delete", "update_preimage"},
}};

// The events of one kind in one file: what the feed calls a file.
struct Part {
  int64_t file = 0;
  Change change = Change::kInsertion;
  Interval snapshots;

  const auto& change_types() const { return kChangeTypes[static_cast<size_t>(change)]; }
};

using RowVersion = std::pair<int64_t, int64_t>;  // A snapshot and a row id.

std::shared_ptr<arrow::Array> ToArray(std::vector<int64_t> values) {
  const auto length = std::ssize(values);
  return std::make_shared<arrow::Int64Array>(length, arrow::Buffer::FromVector(std::move(values)));
}

// Restates evidence about files as evidence about the parts that are in them.
std::shared_ptr<const Evidence> ByPart(const std::shared_ptr<const Evidence>& by_file,
                                       const std::vector<Part>& parts) {
  const Evidence& from = *by_file;
  auto out = std::make_shared<Evidence>(from.domain, 0);
  const auto copy = [](const auto& source, int64_t i, auto& target) {
    if (source.min.empty()) return;
    target.min.push_back(source.min[i]);
    target.max.push_back(source.max[i]);
  };
  const bool has_pieces = !from.first_part.empty();
  if (has_pieces) out->first_part = {0};
  for (const Part& part : parts) {
    const int64_t end = has_pieces ? from.first_part[part.file + 1] : part.file + 1;
    for (int64_t i = has_pieces ? from.first_part[part.file] : part.file; i < end; ++i) {
      out->facts.push_back(from.facts[i]);
      copy(from.integers, i, out->integers);
      copy(from.floats, i, out->floats);
      copy(from.bytes, i, out->bytes);
    }
    if (has_pieces) out->first_part.push_back(out->size());
  }
  if (from.may_contain) {
    out->may_contain = [by_file, parts](int64_t zone, const ValueView& value) {
      return by_file->may_contain(parts[zone].file, value);
    };
  }
  return out;
}

// One of the table's sources, asked about the feed, whose columns all lie one further on.
class TableEvidence final : public EvidenceSource {
 public:
  TableEvidence(const EvidenceSource& source, const TableSchema& feed,
                const std::vector<Part>& parts)
      : source_(source), feed_(feed), parts_(parts) {}

  std::string evidence_name() const override { return source_.evidence_name(); }
  Result<std::shared_ptr<const Evidence>> FileEvidence(const ColumnPath& path,
                                                       std::span<const int64_t> undecided,
                                                       Operation& operation) const override {
    if (path.indices[0] == 0 || feed_.meta_column(path.indices[0]) == MetaColumn::kSnapshotId) {
      return nullptr;
    }
    ColumnPath in_table = path;
    --in_table.indices[0];
    std::set<int64_t> files;
    for (const int64_t part : undecided) files.insert(parts_[part].file);
    ARROW_ASSIGN_OR_RAISE(
        const auto by_file,
        source_.FileEvidence(in_table, std::vector(files.begin(), files.end()), operation));
    return by_file ? ByPart(by_file, parts_) : nullptr;
  }

 private:
  const EvidenceSource& source_;
  const TableSchema& feed_;
  const std::vector<Part>& parts_;
};

class ChangeFeed final : public TableState, public EvidenceSource {
 public:
  ChangeFeed(FeedRequest request, FileList list, std::set<int64_t> left_out)
      : request_(std::move(request)), files_(std::move(list)), left_out_(std::move(left_out)) {
    const TableSchema& table = *files_.list.schema();
    std::string name = "change_type";
    while (table.name_schema().GetFieldByName(name)) name = Concat("_", name);
    std::vector<Column> columns = {Column::FromField(arrow::field(name, arrow::utf8()))};
    columns.insert(columns.end(), table.columns().begin(), table.columns().end());
    schema_ = std::make_shared<TableSchema>(TableKind::kChanges, std::move(columns));
    for (int64_t file = 0; file < files_.list.size(); ++file) {
      for (const Change change : {Change::kInsertion, Change::kDeletion}) {
        const auto snapshots = EventSnapshots(files_.list, file, change, request_.range);
        if (!snapshots) continue;
        if (snapshots->first == snapshots->last && left_out_.contains(snapshots->first)) continue;
        parts_by_change_[static_cast<size_t>(change)].push_back(std::ssize(parts_));
        parts_.push_back({file, change, *snapshots});
      }
    }
    for (const EvidenceSource* source : files_.sources()) {
      table_evidence_.emplace_back(*source, *schema_, parts_);
    }
  }

  const std::shared_ptr<const TableSchema>& schema() const override { return schema_; }
  int64_t num_files() const override { return std::ssize(parts_); }
  FileIdentity identity(int64_t index) const override {
    return files_.list.identity(parts_[index].file);
  }

  Result<DataFile> File(int64_t index, Operation& operation) const override {
    const Part& part = parts_[index];
    ARROW_ASSIGN_OR_RAISE(DataFile file, files_.list.Stored(part.file));
    for (GivenColumn& constant : file.constants) ++constant.column;
    ARROW_ASSIGN_OR_RAISE(const auto partners, Partners(part, operation));
    if (partners.empty() && IsPlainInsertion(part, file)) {
      ARROW_ASSIGN_OR_RAISE(auto type, ParseConstant(part.change_types()[0], arrow::utf8()));
      file.constants.push_back({0, std::move(type)});
      file.first_snapshot = request_.range.first;
      file.last_snapshot = request_.range.last;
      file.check_row_snapshots = part.snapshots != files_.list.snapshots(part.file);
      if (file.check_row_snapshots) file.live_rows = -1;
      return file;
    }
    ARROW_ASSIGN_OR_RAISE(ChangeEvents events, Events(part, operation));
    ARROW_ASSIGN_OR_RAISE(const auto types, ChangeTypes(part, events, partners, operation));
    file.live_rows = std::ssize(events.positions);
    const auto snapshots = ToArray(std::move(events.snapshots));
    if (!file.inlined) {
      file.picked = std::make_shared<PickedRows>(
          PickedRows{std::move(events.positions), snapshots, {{0, types}}});
      return file;
    }
    ARROW_ASSIGN_OR_RAISE(const auto taken,
                          arrow::compute::Take(file.inlined, ToArray(std::move(events.positions))));
    const auto& rows = taken.record_batch();
    const int last = rows->num_columns() - 1;
    ARROW_ASSIGN_OR_RAISE(file.inlined,
                          rows->SetColumn(last, rows->schema()->field(last), snapshots));
    ARROW_ASSIGN_OR_RAISE(file.inlined,
                          file.inlined->AddColumn(0, schema_->columns()[0].field, types));
    file.num_rows = file.live_rows;
    return file;
  }

  std::vector<const EvidenceSource*> own_evidence() const override {
    std::vector<const EvidenceSource*> sources = {this};
    for (const TableEvidence& source : table_evidence_) sources.push_back(&source);
    return sources;
  }

  std::string evidence_name() const override { return "kind and snapshot of change"; }
  Result<std::shared_ptr<const Evidence>> FileEvidence(const ColumnPath& path,
                                                       std::span<const int64_t> /*undecided*/,
                                                       Operation& /*operation*/) const override {
    if (path.indices[0] == 0) return ChangeTypeEvidence();
    if (schema_->meta_column(path.indices[0]) != MetaColumn::kSnapshotId) return nullptr;
    auto evidence = std::make_shared<Evidence>(Domain::kInteger, num_files());
    for (int64_t i = 0; i < num_files(); ++i) SetBounds(*evidence, i, parts_[i].snapshots);
    return evidence;
  }

  Result<std::shared_ptr<const TableState>> Relocate(Operation& /*operation*/) const override {
    ARROW_ASSIGN_OR_RAISE(const auto now, OpenChangeFeed(request_));
    return files_.SameFiles(static_cast<const ChangeFeed&>(*now).files_) ? nullptr : now;
  }

  // Only a Scan holds a feed, and a Scan asks for none of these.
  Result<std::vector<RowAddress>> Locate(std::span<const int64_t> /*row_ids*/,
                                         Operation& /*operation*/) const override {
    return OnlyScans();
  }
  Result<std::shared_ptr<const TableState>> Refresh(Operation& /*operation*/) const override {
    return OnlyScans();
  }
  void Describe(TableInfo& /*info*/) const override {}
  void Write(WireWriter& out) const override { out.Fail(OnlyScans()); }

 private:
  static Status OnlyScans() {
    return Error(ErrorKind::kArgument, "a change feed can only be scanned");
  }

  // Each part is the union of two constants.
  std::shared_ptr<const Evidence> ChangeTypeEvidence() const {
    auto evidence = std::make_shared<Evidence>(Domain::kBytes, 2 * num_files());
    for (int64_t i = 0; i < evidence->size(); ++i) {
      evidence->SetMin(i, parts_[i / 2].change_types()[i % 2]);
      evidence->SetMax(i, parts_[i / 2].change_types()[i % 2]);
      evidence->facts[i] |= Evidence::kNoNulls;
    }
    for (int64_t i = 0; i <= num_files(); ++i) evidence->first_part.push_back(2 * i);
    return evidence;
  }

  // Whether the scan itself can pick the part's rows and give them their snapshots.
  bool IsPlainInsertion(const Part& part, const DataFile& file) const {
    const auto next_left_out = left_out_.lower_bound(part.snapshots.first);
    return part.change == Change::kInsertion && !file.inlined && !file.mapping &&
           (next_left_out == left_out_.end() || *next_left_out > part.snapshots.last);
  }

  Result<ChangeEvents> Events(const Part& part, Operation& operation) const {
    ARROW_ASSIGN_OR_RAISE(ChangeEvents all, FindEvents(files_.list, part.file, part.change,
                                                       part.snapshots, operation));
    if (left_out_.empty()) return all;
    ChangeEvents kept;
    for (size_t i = 0; i < all.positions.size(); ++i) {
      if (left_out_.contains(all.snapshots[i])) continue;
      kept.positions.push_back(all.positions[i]);
      kept.snapshots.push_back(all.snapshots[i]);
    }
    return kept;
  }

  // The parts that may hold the other halves of updates in `part`. A snapshot updates rows only if
  // it both inserts and deletes.
  Result<std::vector<int64_t>> Partners(const Part& part, Operation& operation) const {
    std::vector<int64_t> partners;
    for (const int64_t index : parts_by_change_[part.change == Change::kInsertion ? 1 : 0]) {
      if (!parts_[index].snapshots.Overlaps(part.snapshots)) continue;
      ARROW_ASSIGN_OR_RAISE(const bool may_share,
                            files_.row_ids.MayShareIds(part.file, parts_[index].file, operation));
      if (may_share) partners.push_back(index);
    }
    return partners;
  }

  Result<std::vector<RowVersion>> Versions(const Part& part, const ChangeEvents& events,
                                           Operation& operation) const {
    std::vector<RowVersion> versions;
    if (events.positions.empty()) return versions;
    ARROW_ASSIGN_OR_RAISE(const auto ids,
                          files_.row_ids.IdsAt(part.file, events.positions, operation));
    versions.reserve(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) versions.emplace_back(events.snapshots[i], ids[i]);
    return versions;
  }

  Result<std::shared_ptr<const std::vector<RowVersion>>> SortedVersions(
      int64_t index, Operation& operation) const {
    return sorted_versions_[index].GetOrMake(
        [&]() -> Result<std::shared_ptr<const std::vector<RowVersion>>> {
          ARROW_ASSIGN_OR_RAISE(const ChangeEvents events, Events(parts_[index], operation));
          ARROW_ASSIGN_OR_RAISE(auto versions, Versions(parts_[index], events, operation));
          std::ranges::sort(versions);
          return std::make_shared<const std::vector<RowVersion>>(std::move(versions));
        });
  }

  Result<std::shared_ptr<arrow::Array>> ChangeTypes(const Part& part, const ChangeEvents& events,
                                                    const std::vector<int64_t>& partners,
                                                    Operation& operation) const {
    std::vector<bool> is_update(events.positions.size());
    const std::set<int64_t> snapshots(events.snapshots.begin(), events.snapshots.end());
    std::vector<std::pair<RowVersion, size_t>> own;  // Sorted, each with its place in `events`.
    for (const int64_t index : partners) {
      const auto shared = snapshots.lower_bound(parts_[index].snapshots.first);
      if (shared == snapshots.end() || *shared > parts_[index].snapshots.last) continue;
      ARROW_RETURN_NOT_OK(operation.Poll());
      ARROW_ASSIGN_OR_RAISE(const auto others, SortedVersions(index, operation));
      if (own.empty() && !others->empty()) {
        ARROW_ASSIGN_OR_RAISE(const auto versions, Versions(part, events, operation));
        for (const RowVersion& version : versions) own.emplace_back(version, own.size());
        std::ranges::sort(own);
      }
      // Each side jumps to the other's next entry, so sides that hardly overlap cost little.
      auto mine = own.begin();
      auto other = others->begin();
      while (mine != own.end() &&
             (other = std::lower_bound(other, others->end(), mine->first)) != others->end()) {
        if (*other == mine->first) {
          is_update[(mine++)->second] = true;
        } else {
          mine = std::lower_bound(mine, own.end(), std::pair(*other, size_t{0}));
        }
      }
    }
    arrow::StringBuilder types;
    for (const bool update : is_update) {
      ARROW_RETURN_NOT_OK(types.Append(part.change_types()[update ? 1 : 0]));
    }
    return types.Finish();
  }

  FeedRequest request_;
  LakeFiles files_;
  std::set<int64_t> left_out_;  // Snapshots.
  std::shared_ptr<const TableSchema> schema_;
  std::vector<Part> parts_;
  std::array<std::vector<int64_t>, 2> parts_by_change_;
  std::vector<TableEvidence> table_evidence_;
  Memos<std::vector<RowVersion>> sorted_versions_;
};

bool Logs(std::string_view changes_made, std::string_view kind, int64_t table_id) {
  return Concat(",", changes_made, ",").find(Concat(",", kind, ":", table_id, ",")) !=
         std::string::npos;
}

// Expiry removes the files that no remaining snapshot sees, and with them their part of the feed.
// Returns the snapshots of the range that are rewrites of the table.
Result<std::set<int64_t>> CheckHistory(Transaction& transaction, const FeedRequest& request) {
  const auto [first, last] = request.range;
  ARROW_RETURN_NOT_OK(ResolveSnapshot(transaction, first));
  ARROW_RETURN_NOT_OK(ResolveSnapshot(transaction, last));
  if (first > last) {
    return Error(ErrorKind::kArgument, "the changes start at snapshot ", first,
                 ", which is after their end, ", last);
  }
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select(
          {{"s.snapshot_id"}, {"c.changes_made", SqlType::kText}},
          "ducklake_snapshot s LEFT JOIN ducklake_snapshot_changes c ON c.snapshot_id "
          "= s.snapshot_id WHERE s.snapshot_id BETWEEN $1 AND $2 ORDER BY 1",
          {first - 1, last}));
  std::set<int64_t> rewrites;
  const bool has_previous = rows.Int(0, 0) < first;
  int64_t expected = first;
  for (int64_t row = has_previous ? 1 : 0; row < rows.size(); ++row, ++expected) {
    if (rows.Int(row, 0) != expected) {
      return Error(ErrorKind::kSnapshotExpired, "snapshot ", expected, ", between ", first, " and ",
                   last, ", has expired, and its changes with it");
    }
    if (Logs(rows.Text(row, 1), "rewrite_delete", request.table_id)) rewrites.insert(expected);
  }
  if (!has_previous && (Logs(rows.Text(0, 1), "deleted_from_table", request.table_id) ||
                        Logs(rows.Text(0, 1), "inlined_delete", request.table_id) ||
                        (request.include_moved && rewrites.contains(first)))) {
    return Error(ErrorKind::kSnapshotExpired, "snapshot ", first - 1,
                 " has expired, so the rows that snapshot ", first,
                 " deleted may be gone; start the changes at ", first + 1);
  }
  return rewrites;
}

}  // namespace

Result<std::shared_ptr<const TableState>> OpenChangeFeed(const FeedRequest& request) {
  std::set<int64_t> rewrites;
  TableRows rows;
  {
    const Catalog& catalog = request.catalog;
    const auto [first, last] = request.range;
    ARROW_ASSIGN_OR_RAISE(Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(rewrites, CheckHistory(transaction, request));
    ARROW_ASSIGN_OR_RAISE(TableEntry table, catalog.FindTable(transaction, request.table_id, last));
    ARROW_ASSIGN_OR_RAISE(
        rows, TableRows::Load(catalog, transaction, std::move(table), {first - 1, last}));
  }
  if (request.include_moved) rewrites.clear();
  ARROW_ASSIGN_OR_RAISE(FileList list, FileList::Make(std::move(rows)));
  return std::make_shared<const ChangeFeed>(request, std::move(list), std::move(rewrites));
}

}  // namespace skipstone
