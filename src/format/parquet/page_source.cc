#include "format/parquet/page_source.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <parquet/schema.h>

#include <algorithm>
#include <string>
#include <utility>

#include "format/parquet/column_encoder.h"
#include "format/parquet/leave_out_rows.h"
#include "format/parquet/page_indexes.h"
#include "format/parquet/seal.h"
#include "format/parquet/thrift_fields.h"
#include "format/parquet/thrift_writer.h"
#include "format/parquet/trusted_statistics.h"

namespace skipstone::parquet {
namespace {

// A chunk's metadata repeats its column's name, which may have changed.
std::string WithPath(std::string_view metadata, const std::vector<std::string>& path) {
  ThriftReader in(metadata);
  std::string out;
  CopyStruct(in, out, [&](int id, ThriftType type, StructWriter& writer) {
    if (id != InColumnMetaData::kPath) return false;
    in.Skip(type);
    std::string names;
    for (const std::string& name : path) {
      AppendVarint<uint64_t>(names, name.size());
      names += name;
    }
    writer.List(id, ThriftType::kBinary, std::ssize(path), names);
    return true;
  });
  return out;
}

// EncodeColumn() writes no statistics for a leaf with a NaN.
std::optional<CopiedColumn::Summary> SummaryOfChunk(const FileSchema& schema, const FileField& leaf,
                                                    const ColumnChunk& chunk) {
  const RawStatistics& raw = chunk.statistics;
  if (schema.descriptor(leaf.first_leaf).max_repetition_level() > 0 || !raw.null_count ||
      *raw.null_count < 0 || raw.min_is_exact == false || raw.max_is_exact == false) {
    return std::nullopt;
  }
  LeafSummary summary = {.values = chunk.num_values - *raw.null_count, .nulls = *raw.null_count};
  if (summary.values != 0) {
    const StatisticsReader reader(schema, leaf);
    prune::Evidence known(reader.domain(), 1);
    reader.Read(raw, chunk.num_values, 0, known);
    if ((known.facts[0] & prune::Evidence::kHasBounds) != prune::Evidence::kHasBounds)
      return std::nullopt;
    const auto set = [&](auto min, auto max) {
      summary.min = std::move(min);
      summary.max = std::move(max);
    };
    if (reader.domain() == types::Domain::kBytes) {
      set(known.bytes.min[0], known.bytes.max[0]);
    } else if (reader.domain() == types::Domain::kFloat) {
      set(known.floats.min[0] + 0, known.floats.max[0] + 0);  // Which turns -0.0 into 0.0.
    } else {
      set(known.integers.min[0], known.integers.max[0]);
    }
  }
  return CopiedColumn::Summary{leaf.field->type(), std::move(summary)};
}

}  // namespace

Result<std::unique_ptr<PageSource>> PageSource::Open(const io::FileIdentity& file,
                                                     int64_t footer_bytes,
                                                     const std::shared_ptr<arrow::Buffer>& schema,
                                                     Operation& operation) {
  auto source = std::make_unique<PageSource>(file, operation);
  ARROW_ASSIGN_OR_RAISE(source->footer_, ReadFooter(source->file_, footer_bytes));
  const Footer& footer = *source->footer_;
  if (!footer.sealed() || !LayoutOfWriter(footer.schema().created_by()) ||
      !footer.schema().has_field_ids()) {
    return nullptr;
  }
  if (!FindChunks(footer.bytes(), source->places_) ||
      source->places_.size() != footer.row_groups().size() * footer.schema().num_leaves()) {
    return Corrupt(file.path, ": its footer is corrupt");
  }
  auto wanted = arrow::Buffer::FromString(std::string(FooterOf(std::string_view(*schema))));
  ARROW_ASSIGN_OR_RAISE(source->wanted_, Footer::Parse(std::move(wanted), schema->size(), false,
                                                       operation.runtime().cache));
  return source;
}

Layout PageSource::layout() const { return *LayoutOfWriter(footer_->schema().created_by()); }

bool PageSource::IsStoredAlike(const FileField& stored, const FileField& wanted) const {
  if (stored.field_id != wanted.field_id || stored.children.size() != wanted.children.size()) {
    return false;
  }
  for (size_t i = 0; i < stored.children.size(); ++i) {
    if (!IsStoredAlike(stored.children[i], wanted.children[i])) return false;
  }
  if (!stored.is_leaf()) return true;
  if (stored.end_leaf == stored.first_leaf) return false;
  const ::parquet::ColumnDescriptor& a = footer_->schema().descriptor(stored.first_leaf);
  const ::parquet::ColumnDescriptor& b = wanted_->schema().descriptor(wanted.first_leaf);
  return a.physical_type() == b.physical_type() && PhysicalWidth(a) == PhysicalWidth(b) &&
         a.logical_type()->Equals(*b.logical_type()) &&
         a.max_definition_level() == b.max_definition_level() &&
         a.max_repetition_level() == b.max_repetition_level();
}

// False also if a page index is damaged. Decoding the column makes a new one.
Result<bool> PageSource::AddLeaves(const FileField& stored, const FileField& wanted, int group,
                                   const prune::RowSelection& rows, CopiedColumn& out) {
  for (size_t i = 0; i < stored.children.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const bool added,
                          AddLeaves(stored.children[i], wanted.children[i], group, rows, out));
    if (!added) return false;
  }
  if (!stored.is_leaf()) return true;
  ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer_->ReadableChunk(group, stored.first_leaf));
  const int64_t group_rows = groups()[group].num_rows;
  const bool takes_all = rows.ranges()[0].size() == group_rows;
  auto summary = SummaryOfChunk(footer_->schema(), stored, chunk);
  if (summary && !takes_all) return false;  // Only decoding gives the summary of some rows.
  const ChunkPlace& place =
      places_[(static_cast<size_t>(group) * footer_->schema().num_leaves()) + stored.first_leaf];
  ChunkBytes bytes = {
      .metadata = WithPath(place.metadata,
                           wanted_->schema().descriptor(wanted.first_leaf).path()->ToDotVector()),
      .pages = chunk.pages,
      .uncompressed_bytes = chunk.uncompressed_bytes,
      .file = &file_,
      .stretches = {{chunk.pages, /*in_file=*/true}}};
  ARROW_ASSIGN_OR_RAISE(bytes.offset_index, ReadIndexBytes(file_, chunk, chunk.offset_index));
  if (!bytes.offset_index || chunk.offset_index.length == 0) return false;
  if (chunk.column_index.length > 0) {
    ARROW_ASSIGN_OR_RAISE(bytes.column_index, ReadIndexBytes(file_, chunk, chunk.column_index));
    if (!bytes.column_index) return false;
  }
  if (!takes_all) {
    ARROW_ASSIGN_OR_RAISE(const bool left_out,
                          LeaveOutRows(footer_->schema().descriptor(stored.first_leaf), chunk,
                                       group_rows, rows, bytes));
    if (!left_out) return false;
  }
  out.chunks.push_back(std::move(bytes));
  out.summaries.push_back(std::move(summary));
  return true;
}

Result<std::optional<CopiedColumn>> PageSource::Take(int column, int group,
                                                     const prune::RowSelection& rows) {
  const FileField& wanted = wanted_->schema().fields()[column];
  const int index = footer_->schema().FindId(wanted.field_id);
  if (index < 0 || !IsStoredAlike(footer_->schema().fields()[index], wanted)) return std::nullopt;
  CopiedColumn copied;
  ARROW_ASSIGN_OR_RAISE(const bool is_whole,
                        InFile(file_.identity().path, AddLeaves(footer_->schema().fields()[index],
                                                                wanted, group, rows, copied)));
  if (!is_whole) return std::nullopt;
  return copied;
}

}  // namespace skipstone::parquet
