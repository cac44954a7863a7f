#include "sources/ducklake/write/append_messages.h"

#include <arrow/type.h>

#include <bit>
#include <map>
#include <utility>

#include "io/wire.h"
#include "plan/filter_wire.h"

namespace skipstone::ducklake {
namespace {

constexpr std::string_view kInstructions = "writer's instructions";
constexpr std::string_view kReceipt = "receipt for files";

void WriteText(const std::optional<std::string>& text, io::WireWriter& out) {
  out.Int(text.has_value());
  if (text) out.String(*text);
}

std::optional<std::string> ReadText(io::WireReader& in) {
  if (in.Int() == 0) return std::nullopt;
  return in.String();
}

void WriteBound(const std::optional<parquet::Value>& bound, io::WireWriter& out) {
  out.Int(bound ? static_cast<int64_t>(bound->index()) : -1);
  if (!bound) return;
  if (const auto* integer = std::get_if<types::Int128>(&*bound)) {
    out.Int(static_cast<int64_t>(*integer >> 64));
    out.Int(static_cast<int64_t>(*integer));
  } else if (const auto* floating = std::get_if<double>(&*bound)) {
    out.Int(std::bit_cast<int64_t>(*floating));
  } else {
    out.String(std::get<std::string>(*bound));
  }
}

std::optional<parquet::Value> ReadBound(io::WireReader& in) {
  switch (in.Int()) {
    case 0: {
      const types::Int128 high = in.Int();
      return (high << 64) | static_cast<uint64_t>(in.Int());
    }
    case 1:
      return std::bit_cast<double>(in.Int());
    case 2:
      return in.String();
    default:
      return std::nullopt;
  }
}

void WriteSummary(const parquet::LeafSummary& summary, io::WireWriter& out) {
  for (const int64_t number :
       {summary.values, summary.nulls, summary.plain_bytes, int64_t{summary.has_nan}}) {
    out.Int(number);
  }
  WriteBound(summary.min, out);
  WriteBound(summary.max, out);
}

parquet::LeafSummary ReadSummary(io::WireReader& in) {
  return {.values = in.Int(),
          .nulls = in.Int(),
          .plain_bytes = in.Int(),
          .has_nan = in.Int() != 0,
          .min = ReadBound(in),
          .max = ReadBound(in)};
}

void WriteDefinition(const TableDefinition& table, io::WireWriter& out) {
  const TableEntry& entry = table.entry;
  for (const int64_t number : {entry.id, entry.schema_id, table.snapshot, table.partition_id,
                               table.target_file_bytes, static_cast<int64_t>(table.layout)}) {
    out.Int(number);
  }
  for (const std::string& text : {entry.schema_name, entry.table_name, entry.directory}) {
    out.String(text);
  }
  table::TableSchema(kLakeRules, table.columns).Write(out);
  out.Int(std::ssize(table.rules));
  for (const auto& [field_id, rule] : table.rules) {
    out.Int(field_id);
    out.String(rule.name);
    out.String(rule.type);
    out.Int(rule.nullable);
    WriteText(rule.default_text, out);
    out.Int(rule.default_is_expression);
  }
  out.Int(std::ssize(table.partition_keys));
  for (const PartitionKey& key : table.partition_keys) {
    out.Int(key.field_id);
    out.String(key.transform);
  }
  out.Int(std::ssize(table.sort_keys));
  for (const SortKey& key : table.sort_keys) {
    out.String(key.expression);
    out.Int(key.descending);
    out.Int(key.nulls_first);
  }
}

TableDefinition ReadDefinition(io::WireReader& in) {
  TableDefinition table;
  TableEntry& entry = table.entry;
  for (int64_t* number : {&entry.id, &entry.schema_id, &table.snapshot, &table.partition_id,
                          &table.target_file_bytes}) {
    *number = in.Int();
  }
  table.layout = static_cast<Layout>(in.Int());
  for (std::string* text : {&entry.schema_name, &entry.table_name, &entry.directory}) {
    *text = in.String();
  }
  table.columns = table::TableSchema::Read(in)->columns();
  for (int64_t left = in.Count(); left > 0; --left) {
    const auto field_id = static_cast<int32_t>(in.Int());
    table.rules[field_id] = {in.String(), in.String(), in.Int() != 0, ReadText(in), in.Int() != 0};
  }
  table.partition_keys.resize(in.Count());
  for (PartitionKey& key : table.partition_keys) {
    key = {static_cast<int32_t>(in.Int()), in.String()};
  }
  table.sort_keys.resize(in.Count());
  for (SortKey& key : table.sort_keys) key = {in.String(), in.Int() != 0, in.Int() != 0};
  return table;
}

std::map<int64_t, std::shared_ptr<arrow::DataType>> LeafTypes(const TableDefinition& table) {
  std::vector<const table::Column*> leaves;
  for (const table::Column& column : table.columns) CollectLeaves(column, leaves);
  std::map<int64_t, std::shared_ptr<arrow::DataType>> types;
  for (const table::Column* leaf : leaves) types[leaf->field_id] = leaf->field->type();
  return types;
}

}  // namespace

Result<std::string> WriterInstructions::Encode() const {
  io::WireWriter out(kInstructions);
  out.String(append_id);
  catalog.Write(out);
  WriteDefinition(table, out);
  plan::WriteFilter(where, out);
  WriteText(resume_key ? std::optional(resume_key->front()) : std::nullopt, out);
  return out.Finish();
}

Result<WriterInstructions> WriterInstructions::Decode(std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open(kInstructions, bytes));
  WriterInstructions instructions{in.String(), Catalog::Read(in), ReadDefinition(in),
                                  plan::ReadFilter(in)};
  if (const auto key = ReadText(in)) instructions.resume_key = std::vector{*key};
  ARROW_RETURN_NOT_OK(in.Finish());
  return instructions;
}

Result<std::string> WriterInstructions::EncodeReceipt(std::span<const NewDataFile> files) const {
  io::WireWriter out(kReceipt);
  out.String(append_id);
  out.Int(std::ssize(files));
  for (const NewDataFile& added : files) {
    const StoredFile& file = added.file;
    out.String(file.path);
    for (const int64_t number : {file.rows, file.bytes, file.footer_bytes}) out.Int(number);
    out.Int(std::ssize(added.partition_values));
    for (const auto& value : added.partition_values) WriteText(value, out);
    out.Int(std::ssize(added.statistics));
    for (const auto& [field_id, leaf] : added.statistics) {
      out.Int(field_id);
      WriteSummary(leaf.summary, out);
    }
    out.Int(std::ssize(added.ids.ranges));
    for (const Interval& range : added.ids.ranges) {
      out.Int(range.first);
      out.Int(range.last);
    }
  }
  return out.Finish();
}

Result<std::vector<NewDataFile>> WriterInstructions::DecodeReceipt(std::string_view bytes) const {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open(kReceipt, bytes));
  if (in.String() != append_id) {
    return Error(ErrorKind::kArgument, "this receipt belongs to another append");
  }
  const auto types = LeafTypes(table);
  std::vector<NewDataFile> files(in.Count());
  for (NewDataFile& added : files) {
    added.file = {in.String(), in.Int(), in.Int(), in.Int()};
    added.partition_values.resize(in.Count());
    for (auto& value : added.partition_values) value = ReadText(in);
    for (int64_t left = in.Count(); left > 0; --left) {
      const auto leaf = types.find(in.Int());
      if (leaf == types.end()) {
        return Error(ErrorKind::kArgument, "this receipt names a column that the table lacks");
      }
      added.statistics[static_cast<int32_t>(leaf->first)] = {leaf->second, ReadSummary(in)};
    }
    added.ids.ranges.resize(in.Count());
    for (Interval& range : added.ids.ranges) range = {in.Int(), in.Int()};
    added.ids.embeds_row_ids = !added.ids.ranges.empty();
  }
  ARROW_RETURN_NOT_OK(in.Finish());
  return files;
}

}  // namespace skipstone::ducklake
