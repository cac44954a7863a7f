#include "sources/ducklake/read/change_feed.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "format/memory/memory.h"
#include "io/wire.h"
#include "sources/ducklake/read/feed_parts.h"
#include "sources/ducklake/read/renumbering.h"
#include "sources/ducklake/read/replaced_table.h"
#include "sources/ducklake/text/text_value.h"
#include "types/array_of.h"

namespace skipstone::ducklake {
namespace {

// By whether the event is half of an update.
using ChangeTypes = std::array<std::string_view, 2>;
constexpr ChangeTypes kInsertionTypes = {"insert", "update_postimage"};
constexpr ChangeTypes kDeletionTypes = {"delete", "update_preimage"};

// What the feed calls a file: a part, or its events of one snapshot.
struct FeedPiece {
  std::shared_ptr<const FeedParts> owner;
  int64_t index = 0;  // Among the owner's parts.
  Interval snapshots;
  std::shared_ptr<const ChangedRows> rows;  // Null: all of the part.

  const FeedPart& part() const { return owner->parts()[index]; }
  const FileList& files() const { return owner->table().files.list; }
  bool deletes() const { return part().change == Change::kDeletion; }
  const ChangeTypes& change_types() const { return deletes() ? kDeletionTypes : kInsertionTypes; }
};

std::shared_ptr<arrow::Array> ToArray(std::vector<int64_t> values) {
  return arrow::MakeArray(ArrayOf(arrow::int64(), std::move(values)));
}

Result<std::shared_ptr<arrow::Array>> TypesOf(const ChangedRows& rows, const ChangeTypes& types) {
  arrow::StringBuilder out;
  for (const bool update : rows.is_update) ARROW_RETURN_NOT_OK(out.Append(types[update ? 1 : 0]));
  return out.Finish();
}

// Restates evidence about files as evidence about the pieces that are in them. Nothing is known
// about those whose file is -1.
std::shared_ptr<const prune::Evidence> ByPiece(
    const std::shared_ptr<const prune::Evidence>& by_file, const std::vector<int64_t>& files) {
  const prune::Evidence unknown(by_file->domain, 1);
  auto out = std::make_shared<prune::Evidence>(by_file->domain, 0);
  const auto copy = [](const auto& source, int64_t i, auto& target) {
    if (source.min.empty()) return;
    target.min.push_back(source.min[i]);
    target.max.push_back(source.max[i]);
  };
  const bool has_parts = !by_file->first_part.empty();
  if (has_parts) out->first_part = {0};
  for (const int64_t file : files) {
    const prune::Evidence& from = file < 0 ? unknown : *by_file;
    const int64_t zone = std::max<int64_t>(file, 0);
    for (int64_t i = from.FirstPart(zone); i < from.FirstPart(zone + 1); ++i) {
      out->facts.push_back(from.facts[i]);
      copy(from.integers, i, out->integers);
      copy(from.floats, i, out->floats);
      copy(from.bytes, i, out->bytes);
    }
    if (has_parts) out->first_part.push_back(out->size());
  }
  if (by_file->may_contain) {
    out->may_contain = [by_file, files](int64_t zone, const types::ValueView& value) {
      return files[zone] < 0 || by_file->may_contain(files[zone], value);
    };
  }
  return out;
}

// One of the table's sources, asked about the feed, whose columns all lie one further on.
class TableEvidence final : public table::EvidenceSource {
 public:
  // `files` has the table's file for each piece, or -1 for one of a replaced table.
  TableEvidence(const table::EvidenceSource& source, const table::TableSchema& feed,
                const std::vector<int64_t>& files)
      : source_(source), feed_(feed), files_(files) {}

  std::string evidence_name() const override { return source_.evidence_name(); }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const filter::ColumnPath& path,
                                                              std::span<const int64_t> undecided,
                                                              Operation& operation) const override {
    if (path.indices[0] == 0 ||
        feed_.meta_column(path.indices[0]) == table::MetaColumn::kSnapshotId) {
      return nullptr;
    }
    filter::ColumnPath in_table = path;
    --in_table.indices[0];
    std::set<int64_t> files;
    for (const int64_t piece : undecided) files.insert(files_[piece]);
    files.erase(-1);
    ARROW_ASSIGN_OR_RAISE(
        const auto by_file,
        source_.FileEvidence(in_table, std::vector(files.begin(), files.end()), operation));
    return by_file ? ByPiece(by_file, files_) : nullptr;
  }

 private:
  const table::EvidenceSource& source_;
  const table::TableSchema& feed_;
  const std::vector<int64_t>& files_;
};

// What a feed shares with those that are made from it.
struct FeedSource {
  FeedSource(FeedRequest asked, FeedTables all)
      : request(std::move(asked)), tables(std::move(all)) {
    const table::TableSchema& table = *tables.back()->files.list.schema();
    columns = table.columns();
    for (size_t i = tables.size() - 1; i-- > 0;) {
      RefuseMisfits(*tables[i]->files.list.schema(), tables[i]->tenure.end, columns);
    }
    std::string name = "change_type";
    while (table.name_schema().GetFieldByName(name)) name = Concat("_", name);
    std::vector<table::Column> with_type = {
        table::Column::FromField(arrow::field(name, arrow::utf8()))};
    with_type.insert(with_type.end(), columns.begin(), columns.end());
    table::TableRules rules = kLakeRules;
    rules.shows_meta_columns = true;
    rules.unstored_columns = 1;
    schema = std::make_shared<table::TableSchema>(rules, std::move(with_type));
  }

  FeedRequest request;
  FeedTables tables;
  std::vector<table::Column> columns;  // The table's.
  std::shared_ptr<const table::TableSchema> schema;
};

class FeedState final : public ChangeFeed, public table::EvidenceSource {
 public:
  static Ptr Make(std::shared_ptr<const FeedSource> source, Interval range) {
    std::vector<FeedPiece> pieces;
    for (const auto& table : source->tables) {
      const auto owner = std::make_shared<const FeedParts>(table, range);
      for (int64_t index = 0; const FeedPart& part : owner->parts()) {
        pieces.push_back({owner, index++, part.snapshots});
      }
    }
    return std::make_shared<const FeedState>(std::move(source), range, std::move(pieces));
  }

  FeedState(std::shared_ptr<const FeedSource> source, Interval range, std::vector<FeedPiece> pieces)
      : source_(std::move(source)), range_(range), pieces_(std::move(pieces)) {
    if (FeedState::FirstMixed(range_.first) > range_.last) {
      std::ranges::stable_sort(pieces_, {}, [](const FeedPiece& piece) {
        return std::pair(piece.snapshots.first, !piece.deletes());
      });
    }
    for (const FeedPiece& piece : pieces_) {
      table_files_.push_back(IsReplaced(piece) ? -1 : piece.part().file);
    }
    for (const table::EvidenceSource* evidence : source_->tables.back()->files.sources()) {
      table_evidence_.emplace_back(*evidence, *source_->schema, table_files_);
    }
  }

  std::string_view format() const override { return LakeState::kFormat; }
  Interval range() const override { return range_; }
  int64_t FirstMixed(int64_t first) const override {
    int64_t mixed = range_.last + 1;
    for (const FeedPiece& piece : pieces_) {
      const int64_t from = std::max(first, piece.snapshots.first);
      if (from < piece.snapshots.last) mixed = std::min(mixed, from);
    }
    return mixed;
  }
  Ptr Within(Interval snapshots) const override { return Make(source_, snapshots); }

  Result<Ptr> Unmixed(std::span<const prune::Verdict> verdicts,
                      Operation& operation) const override {
    std::vector<std::vector<FeedPiece>> cut(pieces_.size());
    ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kIo, num_files(), 0, [&](int64_t i) {
      return verdicts[i] == prune::Verdict::kNone
                 ? Status::OK()
                 : CutBySnapshot(pieces_[i], operation).Value(&cut[i]);
    }));
    std::vector<FeedPiece> pieces;
    for (auto& each : cut) std::ranges::move(each, std::back_inserter(pieces));
    return std::make_shared<const FeedState>(source_, range_, std::move(pieces));
  }

  const std::shared_ptr<const table::TableSchema>& schema() const override {
    return source_->schema;
  }
  int64_t num_files() const override { return std::ssize(pieces_); }
  io::FileIdentity identity(int64_t index) const override {
    return pieces_[index].files().identity(pieces_[index].part().file);
  }

  Result<table::DataFile> File(int64_t index, Operation& operation) const override {
    const FeedPiece& piece = pieces_[index];
    ARROW_ASSIGN_OR_RAISE(table::DataFile file, piece.files().Stored(piece.part().file));
    if (IsReplaced(piece)) {
      ARROW_RETURN_NOT_OK(
          MoveToColumns(*piece.files().schema(), source_->columns, file, operation));
    }
    for (table::GivenColumn& constant : file.constants) ++constant.column;
    if (piece.rows) return Pick(std::move(file), *piece.rows, piece.change_types());
    ARROW_ASSIGN_OR_RAISE(const bool is_plain,
                          piece.owner->IsPlainInsertion(piece.index, operation));
    if (!is_plain) {
      ARROW_ASSIGN_OR_RAISE(ChangedRows rows, piece.owner->Find(piece.index, operation));
      return Pick(std::move(file), std::move(rows), piece.change_types());
    }
    ARROW_ASSIGN_OR_RAISE(auto type, ParseConstant(kInsertionTypes[0], arrow::utf8()));
    file.constants.push_back({0, std::move(type)});
    if (piece.snapshots != piece.files().snapshots(piece.part().file)) {
      file.masks.emplace_back(table::SnapshotWindow{piece.snapshots.first, piece.snapshots.last});
      file.live_rows = -1;
    }
    return file;
  }

  std::vector<const table::EvidenceSource*> own_evidence() const override {
    std::vector<const table::EvidenceSource*> sources = {this};
    for (const TableEvidence& source : table_evidence_) sources.push_back(&source);
    return sources;
  }

  std::string evidence_name() const override { return "kind and snapshot of change"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(
      const filter::ColumnPath& path, std::span<const int64_t> /*undecided*/,
      Operation& /*operation*/) const override {
    if (path.indices[0] == 0) return ChangeTypeEvidence();
    if (schema()->meta_column(path.indices[0]) != table::MetaColumn::kSnapshotId) return nullptr;
    auto evidence = std::make_shared<prune::Evidence>(types::Domain::kInteger, num_files());
    for (int64_t i = 0; i < num_files(); ++i) SetBounds(*evidence, i, pieces_[i].snapshots);
    return evidence;
  }

  Result<std::shared_ptr<const table::TableState>> Relocate(Operation& operation) const override {
    ARROW_ASSIGN_OR_RAISE(FeedTables now, LoadFeedTables(source_->request));
    const auto same_files = [](const auto& a, const auto& b) {
      return a->files.SameFiles(b->files);
    };
    if (std::ranges::equal(source_->tables, now, same_files)) return nullptr;
    // Updates are told from deletes and inserts by their row ids.
    for (size_t i = 0; i < std::min(now.size(), source_->tables.size()); ++i) {
      const LakeFiles& before = source_->tables[i]->files;
      ARROW_ASSIGN_OR_RAISE(const bool renumbered,
                            MayBeRenumbered(before, now[i]->files, operation));
      if (renumbered) return Renumbered(before.list.rows().table.name());
    }
    return Make(std::make_shared<const FeedSource>(source_->request, std::move(now)), range_);
  }

  // Only a Scan holds a feed, and a Scan asks for none of these.
  Result<std::shared_ptr<const table::TableState>> Refresh(
      Operation& /*operation*/) const override {
    return OnlyScans();
  }
  void Describe(TableInfo& /*info*/) const override {}
  void Write(io::WireWriter& out) const override { out.Fail(OnlyScans()); }

 private:
  static Status OnlyScans() {
    return Error(ErrorKind::kArgument, "a change feed can only be scanned");
  }

  static Result<std::vector<FeedPiece>> CutBySnapshot(const FeedPiece& piece,
                                                      Operation& operation) {
    if (piece.snapshots.first == piece.snapshots.last) return std::vector{piece};
    ARROW_ASSIGN_OR_RAISE(const ChangedRows all, piece.owner->Find(piece.index, operation));
    std::map<int64_t, ChangedRows> by_snapshot;
    for (size_t i = 0; i < all.events.size(); ++i) {
      if (i % (1 << 18) == 0) ARROW_RETURN_NOT_OK(operation.Poll());
      ChangedRows& rows = by_snapshot[all.events.snapshots[i]];
      rows.events.Add(all.events.positions[i], all.events.snapshots[i]);
      rows.is_update.push_back(all.is_update[i]);
    }
    std::vector<FeedPiece> pieces;
    pieces.reserve(by_snapshot.size());
    for (auto& [snapshot, rows] : by_snapshot) {
      pieces.push_back({piece.owner, piece.index, Interval{snapshot, snapshot},
                        std::make_shared<const ChangedRows>(std::move(rows))});
    }
    return pieces;
  }

  bool IsReplaced(const FeedPiece& piece) const {
    return &piece.owner->table() != source_->tables.back().get();
  }

  // Makes `rows` the only ones of `file`.
  Result<table::DataFile> Pick(table::DataFile file, ChangedRows rows,
                               const ChangeTypes& types) const {
    file.live_rows = std::ssize(rows.events);
    const auto snapshots = ToArray(std::move(rows.events.snapshots));
    if (auto inlined = memory::RowsOf(*file.format)) {
      ARROW_ASSIGN_OR_RAISE(const auto each, TypesOf(rows, types));
      ARROW_ASSIGN_OR_RAISE(
          const auto taken,
          arrow::compute::Take(inlined, ToArray(std::move(rows.events.positions))));
      const auto& batch = taken.record_batch();
      const int last = batch->num_columns() - 1;
      ARROW_ASSIGN_OR_RAISE(inlined,
                            batch->SetColumn(last, batch->schema()->field(last), snapshots));
      ARROW_ASSIGN_OR_RAISE(inlined, inlined->AddColumn(0, schema()->columns()[0].field, each));
      file.format = InlinedFormat(std::move(inlined));
      file.num_rows = file.live_rows;
      return file;
    }
    table::PickedRows picked = {std::move(rows.events.positions), snapshots};
    const auto updates = std::count(rows.is_update.begin(), rows.is_update.end(), true);
    if (updates == 0 || updates == file.live_rows) {
      ARROW_ASSIGN_OR_RAISE(auto one, ParseConstant(types[updates > 0 ? 1 : 0], arrow::utf8()));
      file.constants.push_back({0, std::move(one)});
    } else {
      ARROW_ASSIGN_OR_RAISE(auto each, TypesOf(rows, types));
      picked.columns.push_back({0, std::move(each)});
    }
    file.picked = std::make_shared<table::PickedRows>(std::move(picked));
    return file;
  }

  // Each piece is the union of two constants.
  std::shared_ptr<const prune::Evidence> ChangeTypeEvidence() const {
    auto evidence = std::make_shared<prune::Evidence>(types::Domain::kBytes, 2 * num_files());
    for (int64_t i = 0; i < evidence->size(); ++i) {
      evidence->SetMin(i, pieces_[i / 2].change_types()[i % 2]);
      evidence->SetMax(i, pieces_[i / 2].change_types()[i % 2]);
      evidence->facts[i] |= prune::Evidence::kNoNulls;
    }
    for (int64_t i = 0; i <= num_files(); ++i) evidence->first_part.push_back(2 * i);
    return evidence;
  }

  std::shared_ptr<const FeedSource> source_;
  Interval range_;
  std::vector<FeedPiece> pieces_;
  std::vector<int64_t> table_files_;  // As TableEvidence takes them.
  std::vector<TableEvidence> table_evidence_;
};

}  // namespace

bool ChangeFeed::IsDeletion(std::string_view change_type) {
  return change_type == kDeletionTypes[0] || change_type == kDeletionTypes[1];
}

Result<std::shared_ptr<const table::TableState>> OpenChangeFeed(const FeedRequest& request) {
  ARROW_ASSIGN_OR_RAISE(FeedTables tables, LoadFeedTables(request));
  return FeedState::Make(std::make_shared<const FeedSource>(request, std::move(tables)),
                         request.range);
}

}  // namespace skipstone::ducklake
