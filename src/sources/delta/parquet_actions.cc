// The actions of a checkpoint in Parquet. It is read as a table of the few columns that we need, so
// those that a writer left out are null, and the others have the types that we expect.

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <string>
#include <unordered_map>
#include <utility>

#include "base/varint.h"
#include "format/parquet/parquet.h"
#include "sources/delta/actions.h"
#include "sources/delta/json_actions.h"
#include "sources/logged/columns.h"
#include "table/read_columns.h"
#include "types/cell_reader.h"
#include "types/value_text.h"

namespace skipstone::delta {
namespace {

using logged::LeafColumn;
using logged::StructColumn;
using types::CellReader;

// The leaves of CheckpointColumns(), in order.
enum Leaf : uint8_t {
  kPath,
  kPartitionValues,
  kSize,
  kModified,
  kBaseRowId,
  kStats,
  kParsedRows,
  kVectorStorage,
  kVectorPlace,
  kVectorOffset,
  kVectorBytes,
  kCardinality,
  kReaderVersion,
  kReaderFeatures,
  kTableId,
  kProvider,
  kSchemaString,
  kPartitionColumns,
  kConfiguration,
  kSidecarPath,
};

std::vector<table::Column> CheckpointColumns() {
  const auto text = [](const char* name) { return LeafColumn(name, arrow::utf8()); };
  const auto number = [](const char* name) { return LeafColumn(name, arrow::int64()); };
  const auto list = [&](const char* name) { return logged::ListColumn(name, text("element")); };
  const auto map = [&](const char* name) {
    return logged::MapColumn(name, text("key"), text("value"));
  };
  return {StructColumn("add",
                       {text("path"), map("partitionValues"), number("size"),
                        number("modificationTime"), number("baseRowId"), text("stats"),
                        StructColumn("stats_parsed", {number("numRecords")}),
                        StructColumn("deletionVector",
                                     {text("storageType"), text("pathOrInlineDv"), number("offset"),
                                      number("sizeInBytes"), number("cardinality")})}),
          StructColumn("protocol", {number("minReaderVersion"), list("readerFeatures")}),
          StructColumn("metaData",
                       {text("id"), StructColumn("format", {text("provider")}),
                        text("schemaString"), list("partitionColumns"), map("configuration")}),
          StructColumn("sidecar", {text("path")})};
}

Status ReadLeaves(const LogPiece& piece, std::vector<table::Column> columns, Operation& operation,
                  const table::BatchConsumer& consume) {
  const table::TableSchema schema(
      {.matching = table::ColumnMatching::kName, .cast = table::CastRule::kPromote},
      std::move(columns));
  const table::DataFile file = {.identity = piece.file, .format = parquet::Format()};
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        file.format->Open(file.identity, {.counter = std::nullopt}, operation));
  return table::ReadColumns(schema, file, *reader, table::LeafColumns(schema),
                            {piece.begin, piece.end}, consume);
}

std::string_view TextAt(const CellReader& cells, int64_t row) {
  return cells.IsNull(row) ? std::string_view() : cells.Bytes(row);
}

int64_t NumberAt(const CellReader& cells, int64_t row) {
  return cells.IsNull(row) ? -1 : static_cast<int64_t>(cells.Key(row));
}

// The elements of a list or a map at `row`.
prune::RowRange ElementsAt(const arrow::ArrayData& lists, int64_t row) {
  if (lists.IsNull(row)) return {};
  const auto* const offsets = lists.GetValues<int32_t>(1);
  return {offsets[row], offsets[row + 1]};
}

std::vector<std::string> TextsAt(const arrow::ArrayData& lists, int64_t row) {
  const CellReader elements(*lists.child_data[0]);
  std::vector<std::string> texts;
  for (auto range = ElementsAt(lists, row); range.begin < range.end; ++range.begin) {
    texts.emplace_back(TextAt(elements, range.begin));
  }
  return texts;
}

class MapReader {
 public:
  explicit MapReader(const arrow::ArrayData& maps)
      : maps_(maps),
        keys_(*maps.child_data[0]->child_data[0]),
        values_(*maps.child_data[0]->child_data[1]) {}

  template <typename Visit>
  void Entries(int64_t row, const Visit& visit) const {
    const int64_t shift = maps_.child_data[0]->offset;
    for (auto range = ElementsAt(maps_, row); range.begin < range.end; ++range.begin) {
      visit(TextAt(keys_, range.begin + shift), TextAt(values_, range.begin + shift));
    }
  }
  TextMap At(int64_t row) const {
    TextMap map;
    Entries(row, [&](std::string_view key, std::string_view value) { map.emplace(key, value); });
    return map;
  }

 private:
  const arrow::ArrayData& maps_;
  CellReader keys_;
  CellReader values_;
};

class CheckpointReader {
 public:
  CheckpointReader(Actions& actions, logged::StoredStatistics& statistics)
      : actions_(actions), statistics_(statistics) {}

  Status Add(std::span<const ArrayPtr> leaves) {
    std::vector<CellReader> cells;
    for (const ArrayPtr& leaf : leaves) cells.emplace_back(*leaf);
    const MapReader partitions(*leaves[kPartitionValues]);
    // Growing step by step would copy megabytes, and leave as many in the allocator's hands.
    size_t bytes = statistics_.bytes.size();
    for (int64_t row = 0; row < leaves[0]->length; ++row)
      bytes += TextAt(cells[kStats], row).size();
    statistics_.bytes.reserve(bytes);
    for (int64_t row = 0; row < leaves[0]->length; ++row) {
      const auto text = [&](Leaf leaf) { return TextAt(cells[leaf], row); };
      const auto number = [&](Leaf leaf) { return NumberAt(cells[leaf], row); };
      if (!cells[kPath].IsNull(row)) {
        const std::string_view stats = text(kStats);
        actions_.has_parsed_statistics |= stats.empty() && number(kParsedRows) >= 0;
        statistics_.bytes += stats;
        statistics_.EndFile();
        ARROW_RETURN_NOT_OK(actions_.adds.Add(
            {.path = text(kPath),
             .vector = {text(kVectorStorage), text(kVectorPlace), number(kVectorOffset),
                        number(kVectorBytes), number(kCardinality)},
             .bytes = number(kSize),
             .modified = number(kModified),
             .rows = stats.empty() ? number(kParsedRows) : RowsInStatistics(stats),
             .base_row_id = number(kBaseRowId),
             .partition = PartitionAt(partitions, row)}));
      } else if (!cells[kSize].IsNull(row)) {
        return Corrupt("an action has no path");
      }
      if (!cells[kReaderVersion].IsNull(row)) {
        actions_.protocol = {number(kReaderVersion), TextsAt(*leaves[kReaderFeatures], row)};
      }
      if (!cells[kSchemaString].IsNull(row)) {
        actions_.metadata = {std::string(text(kTableId)), std::string(text(kProvider)),
                             std::string(text(kSchemaString)),
                             TextsAt(*leaves[kPartitionColumns], row),
                             MapReader(*leaves[kConfiguration]).At(row)};
      }
      if (!cells[kSidecarPath].IsNull(row)) actions_.sidecars.emplace_back(text(kSidecarPath));
    }
    return Status::OK();
  }

 private:
  uint32_t PartitionAt(const MapReader& partitions, int64_t row) {
    spelled_.clear();
    partitions.Entries(row, [&](std::string_view key, std::string_view value) {
      for (const std::string_view text : {key, value}) {
        AppendVarint(spelled_, text.size());
        spelled_ += text;
      }
    });
    const auto [known, is_new] = partitions_.try_emplace(spelled_, actions_.partitions.size());
    if (is_new) actions_.partitions.push_back(partitions.At(row));
    return known->second;
  }

  Actions& actions_;
  logged::StoredStatistics& statistics_;
  std::unordered_map<std::string, uint32_t> partitions_;
  std::string spelled_;
};

table::Column NestedLeaf(const char* outer, std::span<const std::string> names, TypePtr type) {
  table::Column column = LeafColumn(names.back(), std::move(type));
  for (size_t i = names.size() - 1; i-- > 0;) column = StructColumn(names[i], {column});
  return StructColumn(outer, {column});
}

}  // namespace

Status ReadParquetActions(Actions& actions, logged::StoredStatistics& statistics,
                          Operation& operation) {
  CheckpointReader reader(actions, statistics);
  return ReadLeaves(
      actions.piece, CheckpointColumns(), operation,
      [&](std::span<const ArrayPtr> leaves, int64_t /*position*/) { return reader.Add(leaves); });
}

Status ReadParsedStatistics(const LogPiece& piece, std::span<const std::string> names,
                            const TypePtr& type, Operation& operation,
                            const std::function<void(const ColumnStatistics&)>& visit) {
  const table::Column parsed = StructColumn(
      "stats_parsed", {NestedLeaf("minValues", names, type), NestedLeaf("maxValues", names, type),
                       NestedLeaf("nullCount", names, arrow::int64())});
  const types::Domain domain = types::DomainOf(*type);
  const auto add = [&](std::span<const ArrayPtr> leaves, int64_t /*position*/) {
    const CellReader min(*leaves[1]);
    const CellReader max(*leaves[2]);
    const CellReader nulls(*leaves[3]);
    for (int64_t row = 0; row < leaves[0]->length; ++row) {
      if (leaves[0]->IsNull(row)) continue;
      const auto bound = [&](const CellReader& cells) -> std::optional<types::ValueView> {
        if (domain == types::Domain::kNone || cells.IsNull(row)) return std::nullopt;
        return types::ValueAt(cells, domain, row);
      };
      visit({bound(min), bound(max), NumberAt(nulls, row)});
    }
    return Status::OK();
  };
  return ReadLeaves(piece, {StructColumn("add", {LeafColumn("path", arrow::utf8()), parsed})},
                    operation, add);
}

}  // namespace skipstone::delta
