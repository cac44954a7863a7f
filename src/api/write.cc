// The members of Lake and Table that write.
#include <arrow/record_batch.h>

#include <utility>

#include "skipstone/lake.h"
#include "sources/ducklake/write/operations.h"

namespace skipstone {

template <typename Fill>
Result<std::shared_ptr<Table>> Lake::Create(std::string_view name, const arrow::Schema& schema,
                                            const CreateTableOptions& options,
                                            const Fill& fill) const {
  Operation operation(context_);
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog catalog, Current());
  ARROW_ASSIGN_OR_RAISE(auto state, CatchExceptions([&] {
                          return ducklake::CreateTable(catalog, name, schema, options, fill,
                                                       operation);
                        }));
  return std::make_shared<Table>(std::move(state), context_);
}

Result<std::shared_ptr<Table>> Lake::CreateTable(std::string_view name,
                                                 arrow::RecordBatchReader& data,
                                                 const CreateTableOptions& options) const {
  return Create(name, *data.schema(), options,
                [&](auto& write) { return ducklake::WriteRows(write, data); });
}

Result<std::shared_ptr<Table>> Lake::CreateTableOfUniqueRows(
    std::string_view name, arrow::RecordBatchReader& data, const std::vector<std::string>& keys,
    const CreateTableOptions& options) const {
  return Create(name, *data.schema(), options,
                [&](auto& write) { return ducklake::WriteUniqueRows(write, data, keys); });
}

Result<std::shared_ptr<Table>> Lake::CreateTableOfFiles(std::string_view name,
                                                        const arrow::Schema& schema,
                                                        const std::vector<std::string>& sources,
                                                        const CreateTableOptions& options) const {
  return Create(name, schema, options,
                [&](auto& write) { return ducklake::ExamineFiles(write, sources); });
}

Result<std::shared_ptr<Table>> Lake::CreateTable(std::string_view name,
                                                 std::shared_ptr<arrow::Schema> schema,
                                                 const CreateTableOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(const auto no_rows, arrow::RecordBatchReader::Make({}, std::move(schema)));
  return CreateTable(name, *no_rows, options);
}

Result<int64_t> Lake::DropTable(std::string_view name) const {
  Operation operation(context_);
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog catalog, Current());
  return CatchExceptions([&] { return ducklake::DropTable(catalog, name, operation); });
}

Result<ExpireResult> Lake::Expire(const ExpireOptions& options) const {
  Operation operation(context_);
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog catalog, Current());
  return CatchExceptions([&] { return ducklake::Expire(catalog, options, operation); });
}

template <typename Verb>
Result<WriteResult> Table::Write(const Verb& verb) {
  const auto held = std::dynamic_pointer_cast<const ducklake::LakeState>(state());
  if (!held) {
    return Error(
        ErrorKind::kArgument,
        "only a table in a lake can be written to, and this one is a list of Parquet files");
  }
  Operation operation(context_);
  ARROW_ASSIGN_OR_RAISE(ducklake::Written written,
                        CatchExceptions([&] { return verb(*held, operation); }));
  Advance(std::move(written.state));
  return written.result;
}

Result<WriteResult> Table::Append(arrow::RecordBatchReader& data, std::optional<Layout> layout) {
  return Write([&](auto& table, auto& in) { return ducklake::Append(table, data, layout, in); });
}

Result<WriteResult> Table::RegisterFiles(const std::vector<std::string>& sources) {
  return Write([&](auto& table, auto& in) { return ducklake::RegisterFiles(table, sources, in); });
}

Result<WriteResult> Table::Delete(const Filter& where) {
  return Write([&](auto& table, auto& in) { return ducklake::Delete(table, where, in); });
}

Result<WriteResult> Table::Update(const std::vector<Assignment>& values, const Filter& where) {
  return Write([&](auto& table, auto& in) { return ducklake::Update(table, values, where, in); });
}

Result<WriteResult> Table::Merge(arrow::RecordBatchReader& data,
                                 const std::vector<std::string>& keys) {
  return Write([&](auto& table, auto& in) { return ducklake::Merge(table, data, keys, in); });
}

Result<WriteResult> Table::Compact(const CompactOptions& options) {
  return Write([&](auto& table, auto& in) { return ducklake::Compact(table, options, in); });
}

Result<WriteResult> Table::AddColumn(const arrow::Field& field,
                                     const std::shared_ptr<arrow::Array>& default_value) {
  return Write(
      [&](auto& table, auto& in) { return ducklake::AddColumn(table, field, default_value, in); });
}

Result<WriteResult> Table::RenameColumn(std::string_view name, const std::string& new_name) {
  return Write(
      [&](auto& table, auto& in) { return ducklake::RenameColumn(table, name, new_name, in); });
}

Result<WriteResult> Table::DropColumn(std::string_view name) {
  return Write([&](auto& table, auto& in) { return ducklake::DropColumn(table, name, in); });
}

}  // namespace skipstone
