#include "sources/delta/delta_table.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/path_parts.h"
#include "format/parquet/parquet.h"
#include "io/wire.h"
#include "sources/delta/definition.h"
#include "sources/delta/log.h"
#include "sources/delta/losses.h"
#include "sources/delta/statistics.h"
#include "sources/delta/vector_mask.h"

namespace skipstone::delta {
namespace {

// A checkpoint lists the files in an order of its own.
std::string OrderOf(const Definition& definition, const LogSegment& segment) {
  return Concat(definition.identity, ' ', segment.version, ' ',
                NameIn(segment.pieces[0]->piece.file.path));
}

// Its parts are the pieces of the log.
class DeltaState final : public logged::LoggedTable {
 public:
  static Result<Ptr> Make(logged::Place place, LogSegment segment) {
    const Protocol* protocol = nullptr;
    const Metadata* metadata = nullptr;
    for (const auto& actions : segment.pieces) {
      if (actions->protocol) protocol = &*actions->protocol;
      if (actions->metadata) metadata = &*actions->metadata;
    }
    if (protocol == nullptr || metadata == nullptr) {
      return Corrupt(place.root, kLogFolder, ": version ", segment.version,
                     " of this Delta table has no ", protocol ? "metaData" : "protocol", " action");
    }
    ARROW_ASSIGN_OR_RAISE(Definition definition,
                          InFile(place.root, Definition::Of(*protocol, *metadata)));
    std::vector<std::vector<uint32_t>> live = LiveFiles(segment);
    std::vector<int64_t> sizes;
    sizes.reserve(live.size());
    for (const auto& files : live) sizes.push_back(std::ssize(files));
    return std::make_shared<DeltaState>(std::move(place), std::move(definition), std::move(segment),
                                        std::move(live), sizes);
  }

  // `listing` is that of the log. What `earlier` has is not read again.
  static Result<Ptr> Load(const logged::Place& place, std::span<const io::FileIdentity> listing,
                          std::optional<int64_t> version, const LogSegment& earlier,
                          Operation& operation) {
    ARROW_ASSIGN_OR_RAISE(LogSegment segment,
                          ReadLog(place.root, listing, version, earlier, operation));
    ARROW_ASSIGN_OR_RAISE(Ptr made, Make(place, std::move(segment)));
    const auto& state = static_cast<const DeltaState&>(*made);
    const std::string& id = state.definition_.table_id;
    const SideFiles notes(place.root, listing, operation);
    if (!version) ARROW_RETURN_NOT_OK(notes.CheckNewest(state.segment_.version, id));
    if (state.segment_.pieces != earlier.pieces) {
      ARROW_RETURN_NOT_OK(CheckNoFileTwice(state.segment_, state.live_));
      ARROW_RETURN_NOT_OK(notes.CheckFiles(state.segment_, state.live_, id));
    }
    return made;
  }

  DeltaState(logged::Place place, Definition definition, LogSegment segment,
             std::vector<std::vector<uint32_t>> live, std::span<const int64_t> sizes)
      : LoggedTable(std::move(place), definition.schema, sizes, OrderOf(definition, segment)),
        definition_(std::move(definition)),
        segment_(std::move(segment)),
        live_(std::move(live)) {}

  std::string_view format() const override { return kFormat; }
  std::optional<int64_t> version() const override { return segment_.version; }
  io::FileIdentity identity(int64_t index) const override { return IdentityOf(Added(index)); }

  void Describe(TableInfo& info) const override {
    info.notes.push_back(Concat("This is version ", segment_.version, " of a Delta table."));
    info.notes.push_back(RowIdNote());
  }

  Result<Ptr> Refresh(Operation& operation) const override {
    ARROW_ASSIGN_OR_RAISE(Ptr fresh, At(std::nullopt, operation));
    const auto& now = static_cast<const DeltaState&>(*fresh);
    // Only a table that was made again can have gone back.
    if (now.segment_.version < segment_.version &&
        now.definition_.identity == definition_.identity) {
      return Corrupt(place().root, kLogFolder, ": commit ", segment_.version,
                     " has vanished, and the log ends at version ", now.segment_.version);
    }
    return fresh;
  }
  Result<Ptr> AtVersion(int64_t version, Operation& operation) const override {
    return At(version, operation);
  }

  void Write(io::WireWriter& out) const override {
    place().Write(out);
    out.Int(segment_.version);
    out.Int(std::ssize(segment_.pieces));
    for (const auto& actions : segment_.pieces) actions->Write(out);
  }

 private:
  Result<Ptr> At(std::optional<int64_t> version, Operation& operation) const {
    ARROW_ASSIGN_OR_RAISE(const auto listing,
                          logged::ListLog(place().root + kLogFolder, operation));
    return Load(place(), listing, version, segment_, operation);
  }

  FileAction Added(int64_t index) const {
    const int64_t part = PartOf(index);
    return segment_.pieces[part]->adds[live_[part][index - FirstFile(part)]];
  }

  io::FileIdentity IdentityOf(const FileAction& file) const {
    return {.path = PathInTable(place().root, file.path),
            .size = file.bytes,
            .catalog_id = logged::VersionOfFile(definition_.identity, file.modified)};
  }

  Result<table::DataFile> ListedFile(int64_t index, Operation& operation) const override {
    const FileAction added = Added(index);
    table::DataFile file = {.identity = IdentityOf(added),
                            .format = parquet::Format(),
                            .num_rows = added.rows,
                            .first_row_id = added.base_row_id,
                            .live_rows = added.rows};
    const std::string& path = file.identity.path;
    if (added.bytes < 0) return Corrupt(path, ": the log does not give its size");
    const TextMap& partition = segment_.pieces[PartOf(index)]->partitions[added.partition];
    for (const int column : definition_.partition_columns) {
      ARROW_ASSIGN_OR_RAISE(auto value,
                            InFile(path, PartitionValue(partition, schema()->columns()[column])));
      file.constants.push_back({column, std::move(value)});
    }
    if (added.vector.storage.empty()) return file;
    ARROW_ASSIGN_OR_RAISE(const Extent extent, FullExtent(index, operation));
    ARROW_ASSIGN_OR_RAISE(file.masks.emplace_back(),
                          InFile(path, MaskOf(added.vector, extent.rows, place().root)));
    file.num_rows = extent.rows;
    file.live_rows = extent.rows - added.vector.cardinality;
    return file;
  }

  Extent ListedExtent(int64_t index) const override {
    const FileAction added = Added(index);
    return {added.rows, added.base_row_id};
  }

  bool Records(Facts facts, const filter::ColumnPath& column) const override {
    return (std::ranges::count(definition_.partition_columns, column.indices[0]) > 0) ==
           (facts == Facts::kPartitions);
  }

  Status Learn(Facts facts, const filter::ColumnPath& column, int64_t part, Learned& out,
               Operation& operation) const override {
    if (facts == Facts::kPartitions) {
      LearnPartitions(*LeafAt(column), part, out.evidence);
      return Status::OK();
    }
    // The log may have been cleaned up since it was read, and statistics only save reads.
    const Status learned = LearnStatistics(column, part, out.evidence, operation);
    ARROW_RETURN_NOT_OK(operation.Poll());
    if (!learned.ok()) {
      operation.Warn("delta statistics",
                     Concat(learned.message(), "; its statistics are not used to skip files"));
    }
    return Status::OK();
  }

  // A faulty value proves nothing. Whoever reads the file gets the error.
  void LearnPartitions(const table::Column& column, int64_t part, prune::Evidence& out) const {
    const Actions& actions = *segment_.pieces[part];
    std::vector<std::shared_ptr<arrow::Array>> values(actions.partitions.size());
    for (int64_t file = FirstFile(part); const uint32_t add : live_[part]) {
      const uint32_t partition = actions.adds[add].partition;
      auto& value = values[partition];
      if (!value) value = PartitionValue(actions.partitions[partition], column).ValueOr(nullptr);
      if (value) out.SetConstant(file, *value, 0);
      ++file;
    }
  }

  Status LearnStatistics(const filter::ColumnPath& column, int64_t part, prune::Evidence& out,
                         Operation& operation) const {
    std::vector<std::string> names;
    for (const auto* siblings = &schema()->columns(); const int index : column.indices) {
      names.push_back((*siblings)[index].stored_names[0]);
      siblings = &(*siblings)[index].children;
    }
    StatisticsReader reader(std::move(names), *column.type,
                            definition_.were_floats.contains(column.indices));
    const Actions& actions = *segment_.pieces[part];
    const std::vector<uint32_t>& live = live_[part];
    const int64_t first = FirstFile(part);
    ARROW_ASSIGN_OR_RAISE(const auto stored, StatisticsOf(actions, operation));
    for (int64_t i = 0; i < std::ssize(live); ++i) {
      reader.Apply(reader.Parse((*stored)[live[i]]), actions.adds[live[i]].rows, out, first + i);
    }
    if (!actions.has_parsed_statistics) return Status::OK();
    uint32_t add = 0;
    int64_t next = 0;
    const auto apply = [&](const ColumnStatistics& statistics) {
      if (next < std::ssize(live) && live[next] == add) {
        if ((*stored)[add].empty()) {
          reader.Apply(statistics, actions.adds[add].rows, out, first + next);
        }
        ++next;
      }
      ++add;
    };
    return ReadParsedStatistics(actions.piece, reader.names(), column.type, operation, apply);
  }

  Definition definition_;
  LogSegment segment_;
  std::vector<std::vector<uint32_t>> live_;  // As LiveFiles() gives them.
};

}  // namespace

Result<table::TableState::Ptr> OpenDelta(const std::string& path, const std::string& base,
                                         const OpenOptions& options, Operation& operation) {
  const std::string root = logged::RootAt(path, base);
  ARROW_ASSIGN_OR_RAISE(const auto listing, logged::ListLog(root + kLogFolder, operation));
  if (!IsLog(listing)) return nullptr;
  ARROW_ASSIGN_OR_RAISE(auto place, logged::Place::Of(root, base, options, "a Delta table"));
  if (options.tag) {
    return Error(ErrorKind::kArgument, path, " is a Delta table, which has versions but no tags");
  }
  return DeltaState::Load(place, listing, options.version, {}, operation);
}

Result<table::TableState::Ptr> ReadDelta(io::WireReader& in) {
  logged::Place place = logged::Place::Read(in);
  LogSegment segment = {in.Int()};
  for (int64_t left = in.Count(); left > 0; --left) {
    segment.pieces.push_back(std::make_shared<Actions>(Actions::Read(in)));
  }
  ARROW_RETURN_NOT_OK(in.Finish());
  return DeltaState::Make(std::move(place), std::move(segment));
}

}  // namespace skipstone::delta
