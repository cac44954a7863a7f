// The members of Lake and Table that write.
#include <arrow/record_batch.h>

#include <utility>

#include "api/handles.h"
#include "api/lake_handle.h"
#include "sources/ducklake/write/once.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/rewrite_table.h"

namespace skipstone {
namespace {

// Opens the catalog again, since the lake may have been made again or moved meanwhile.
template <typename Fill>
Result<std::shared_ptr<Table>> CreateIn(const Lake& lake, std::string_view name,
                                        const arrow::Schema& schema,
                                        const CreateTableOptions& options, const Fill& fill) {
  const auto& inside = Access::Of(lake);
  Operation operation(inside.context);
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog catalog, inside.catalog.Reopen());
  ARROW_ASSIGN_OR_RAISE(auto state, CatchExceptions([&] {
                          return ducklake::CreateTable(catalog, name, schema, options, fill,
                                                       operation);
                        }));
  return MakeTable(std::move(state), inside.context);
}

template <typename Verb>
Result<WriteResult> WriteTo(const Table& table, const WriteOptions& options, const Verb& verb) {
  HeldState& state = Access::Of(table).state;
  ARROW_ASSIGN_OR_RAISE(const auto held, ducklake::InLake(state.Get(), "can be written to"));
  Operation operation(table.context());
  ARROW_ASSIGN_OR_RAISE(ducklake::Written written, CatchExceptions([&] {
                          return ducklake::WriteOnce(*held, options, operation,
                                                     [&] { return verb(*held, operation); });
                        }));
  state.Advance(std::move(written.state));
  return written.result;
}

}  // namespace

Result<std::shared_ptr<Table>> Lake::CreateTable(std::string_view name,
                                                 arrow::RecordBatchReader& data,
                                                 const CreateTableOptions& options) const {
  return CreateIn(*this, name, *data.schema(), options,
                  [&](auto& write) { return ducklake::WriteRows(write, data); });
}

Result<std::shared_ptr<Table>> Lake::CreateTableOfMatchingRows(
    std::string_view name, arrow::RecordBatchReader& data, const Filter& where,
    const CreateTableOptions& options) const {
  return CreateIn(*this, name, *data.schema(), options,
                  [&](auto& write) { return ducklake::WriteRows(write, data, where); });
}

Result<std::shared_ptr<Table>> Lake::CreateTableOfUniqueRows(
    std::string_view name, arrow::RecordBatchReader& data, const std::vector<std::string>& keys,
    const CreateTableOptions& options) const {
  return CreateIn(*this, name, *data.schema(), options,
                  [&](auto& write) { return ducklake::WriteRows(write, data, {}, keys); });
}

Result<std::shared_ptr<Table>> Lake::CreateTableOfFiles(std::string_view name,
                                                        const arrow::Schema& schema,
                                                        const std::vector<std::string>& sources,
                                                        const CreateTableOptions& options) const {
  return CreateIn(*this, name, schema, options,
                  [&](auto& write) { return ducklake::ExamineFiles(write, sources); });
}

Result<std::shared_ptr<Table>> Lake::CreateTable(std::string_view name,
                                                 std::shared_ptr<arrow::Schema> schema,
                                                 const CreateTableOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(const auto no_rows, arrow::RecordBatchReader::Make({}, std::move(schema)));
  return CreateTable(name, *no_rows, options);
}

Result<int64_t> Lake::DropTable(std::string_view name, const WriteOptions& options) const {
  Operation operation(impl_->context);
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog catalog, impl_->catalog.Reopen());
  return CatchExceptions([&] { return ducklake::DropTable(catalog, name, options, operation); });
}

Result<ExpireResult> Lake::Expire(const ExpireOptions& options) const {
  Operation operation(impl_->context);
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog catalog, impl_->catalog.Reopen());
  return CatchExceptions([&] { return ducklake::Expire(catalog, options, operation); });
}

Result<WriteResult> Table::Append(arrow::RecordBatchReader& data, std::optional<Layout> layout,
                                  const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::Append(table, data, layout, options, in);
  });
}

Result<WriteResult> Table::Overwrite(arrow::RecordBatchReader& data, const Filter& where,
                                     std::optional<Layout> layout, const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::Overwrite(table, data, where, layout, options, in);
  });
}

Result<WriteResult> Table::Restore(int64_t snapshot, const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::Restore(table, snapshot, options, in);
  });
}

Result<WriteResult> Table::RegisterFiles(const std::vector<std::string>& sources,
                                         const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::RegisterFiles(table, sources, options, in);
  });
}

Result<WriteResult> Table::Delete(const Filter& where, const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::Delete(table, where, options, in);
  });
}

Result<WriteResult> Table::Update(const std::vector<Assignment>& values, const Filter& where,
                                  const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::Update(table, values, where, options, in);
  });
}

Result<WriteResult> Table::Merge(arrow::RecordBatchReader& data,
                                 const std::vector<std::string>& keys,
                                 const MergeOptions& options) {
  return WriteTo(*this, options.write, [&](auto& table, auto& in) {
    return ducklake::Merge(table, data, keys, options, in);
  });
}

Result<WriteResult> Table::Compact(const CompactOptions& options) {
  return WriteTo(*this, options.write,
                 [&](auto& table, auto& in) { return ducklake::Compact(table, options, in); });
}

Result<WriteResult> Table::AddColumn(const arrow::Field& field,
                                     const std::shared_ptr<arrow::Array>& default_value,
                                     const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::AddColumn(table, field, default_value, options, in);
  });
}

Result<WriteResult> Table::RenameColumn(std::string_view name, const std::string& new_name,
                                        const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::RenameColumn(table, name, new_name, options, in);
  });
}

Result<WriteResult> Table::DropColumn(std::string_view name, const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::DropColumn(table, name, options, in);
  });
}

Result<WriteResult> Table::ComputeColumn(const arrow::Field& field, const ColumnFormula& formula,
                                         const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::ComputeColumn(table, field, formula, options, in);
  });
}

Result<WriteResult> Table::WidenColumn(const arrow::Field& field, const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::WidenColumn(table, field, options, in);
  });
}

Result<WriteResult> Table::Rename(std::string_view new_name, const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::RenameTable(table, new_name, options, in);
  });
}

Result<WriteResult> Table::SetPartitioning(const std::vector<std::string>& keys,
                                           const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::SetPartitioning(table, keys, options, in);
  });
}

Result<WriteResult> Table::SetSorting(const std::vector<std::string>& keys,
                                      const WriteOptions& options) {
  return WriteTo(*this, options, [&](auto& table, auto& in) {
    return ducklake::SetSorting(table, keys, options, in);
  });
}

Result<std::optional<int64_t>> Table::FindCommit(const std::string& commit_id) const {
  ARROW_RETURN_NOT_OK(ducklake::CheckKeyText("commit_id", commit_id));
  ARROW_ASSIGN_OR_RAISE(const auto held, ducklake::InLake(impl_->state.Get(), "has commits"));
  return CatchExceptions([&] { return ducklake::FindCommit(*held, commit_id); });
}

}  // namespace skipstone
