// The verbs that write. They are functions of the module, with the handle as their first argument.
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"
#include "format/parquet/seal_tail.h"
#include "skipstone/lake.h"

namespace skipstone::python {
namespace {

using Self = const TableHandle&;

template <typename Body>
nb::dict Writing(const Body& body) {
  return WriteFields(Blocking(body));
}

TableHandle CreateTable(const Lake& lake, const nb::bytes& name, nb::handle data,
                        nb::handle partition_by, nb::handle sort_by, Layout layout, bool protect,
                        nb::handle unique_by, nb::handle files, const nb::tuple& write,
                        const nb::args& where) {
  const std::string_view view = View(name);
  const CreateTableOptions options = {Strings(partition_by), Strings(sort_by), layout, protect,
                                      ToWriteOptions(write)};
  const auto rows = ImportStream(data);
  const std::vector<std::string> keys = Strings(unique_by);
  const std::vector<std::string> sources = Strings(files);
  const Filter filter = where.empty() ? Filter() : ToFilter(where);
  return {Blocking([&] {
    if (!filter.empty()) return lake.CreateTableOfMatchingRows(view, *rows, filter, options);
    if (!sources.empty()) return lake.CreateTableOfFiles(view, *rows->schema(), sources, options);
    return keys.empty() ? lake.CreateTable(view, *rows, options)
                        : lake.CreateTableOfUniqueRows(view, *rows, keys, options);
  })};
}

int64_t DropTable(const Lake& lake, const nb::bytes& name, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const std::string_view view = View(name);
  return Blocking([&] { return lake.DropTable(view, options); });
}

std::optional<std::chrono::microseconds> Period(std::optional<int64_t> micros) {
  return micros ? std::optional(std::chrono::microseconds(*micros)) : std::nullopt;
}

nb::dict Expire(const Lake& lake, std::optional<int64_t> older_than_micros,
                std::optional<int64_t> grace_micros, bool dry_run, bool delete_external,
                bool delete_orphans) {
  const ExpireOptions options = {Period(older_than_micros), Period(grace_micros), dry_run,
                                 delete_external, delete_orphans};
  const ExpireResult result = Blocking([&] { return lake.Expire(options); });
  nb::dict fields;
  fields["snapshots"] = ListOf(result.snapshots, [](int64_t id) { return nb::int_(id); });
  fields["files_deleted"] = ListOf(result.files_deleted, Path);
  fields["files_waiting"] = ListOf(result.files_waiting, Path);
  fields["files_external"] = ListOf(result.files_external, Path);
  fields["bytes_freed"] = result.bytes_freed;
  return fields;
}

nb::dict Append(Self self, nb::handle data, std::optional<Layout> layout, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const auto rows = ImportStream(data);
  return Writing([&] { return self.table->Append(*rows, layout, options); });
}

nb::dict Overwrite(Self self, nb::handle data, const nb::tuple& where, std::optional<Layout> layout,
                   const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const Filter filter = ToFilter(where);
  const auto rows = ImportStream(data);
  return Writing([&] { return self.table->Overwrite(*rows, filter, layout, options); });
}

nb::dict Restore(Self self, int64_t snapshot, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  return Writing([&] { return self.table->Restore(snapshot, options); });
}

nb::dict RegisterFiles(Self self, nb::handle sources, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const std::vector<std::string> paths = Strings(sources);
  return Writing([&] { return self.table->RegisterFiles(paths, options); });
}

nb::dict Delete(Self self, const nb::tuple& where, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const Filter filter = ToFilter(where);
  return Writing([&] { return self.table->Delete(filter, options); });
}

// `values` holds (name, array of one value) or (name, SQL).
nb::dict Update(Self self, const nb::list& values, const nb::tuple& where, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  std::vector<Assignment> assignments;
  for (const nb::handle pair : values) {
    Assignment& assignment = assignments.emplace_back();
    assignment.column = View(nb::cast<nb::bytes>(pair[0]));
    if (nb::isinstance<nb::bytes>(pair[1])) {
      assignment.sql = View(nb::cast<nb::bytes>(pair[1]));
    } else {
      assignment.value = ImportArray(pair[1]);
    }
  }
  const Filter filter = ToFilter(where);
  return Writing([&] { return self.table->Update(assignments, filter, options); });
}

nb::dict Merge(Self self, nb::handle data, nb::handle on, WhenMatched matched,
               WhenNotMatched not_matched, const nb::tuple& condition, const nb::tuple& write) {
  const MergeOptions options = {matched, not_matched, ToFilter(condition), ToWriteOptions(write)};
  const std::vector<std::string> keys = Strings(on);
  const auto rows = ImportStream(data);
  return Writing([&] { return self.table->Merge(*rows, keys, options); });
}

nb::dict Compact(Self self, double deleted_share, bool rewrite, std::optional<Layout> layout,
                 const nb::tuple& where, bool dry_run, const nb::tuple& write) {
  const CompactOptions options = {deleted_share,   rewrite, layout,
                                  ToFilter(where), dry_run, ToWriteOptions(write)};
  return Writing([&] { return self.table->Compact(options); });
}

// `column` is a schema of one field.
nb::dict AddColumn(Self self, nb::handle column, nb::handle default_value, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const auto field = ImportSchema(column)->field(0);
  const auto value = ImportArray(default_value);
  return Writing([&] { return self.table->AddColumn(*field, value, options); });
}

nb::dict RenameColumn(Self self, const nb::bytes& name, const nb::bytes& new_name,
                      const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const std::string_view from = View(name);
  const std::string to(View(new_name));
  return Writing([&] { return self.table->RenameColumn(from, to, options); });
}

nb::dict DropColumn(Self self, const nb::bytes& name, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const std::string_view view = View(name);
  return Writing([&] { return self.table->DropColumn(view, options); });
}

std::optional<int64_t> FindCommit(Self self, const nb::bytes& commit_id) {
  const std::string id(View(commit_id));
  return Blocking([&] { return self.table->FindCommit(id); });
}

}  // namespace

WriteOptions ToWriteOptions(const nb::tuple& parts) {
  return {std::string(View(nb::cast<nb::bytes>(parts[0]))),
          std::string(View(nb::cast<nb::bytes>(parts[1]))),
          nb::cast<bool>(parts[2]) ? NewColumns::kAdd : NewColumns::kRefuse};
}

nb::dict WriteFields(const WriteResult& result) {
  nb::dict fields;
  fields["snapshot_id"] = result.snapshot_id;
  fields["rows_inserted"] = result.rows_inserted;
  fields["rows_updated"] = result.rows_updated;
  fields["rows_deleted"] = result.rows_deleted;
  fields["first_row_id"] = result.first_row_id;
  fields["files_added"] = result.files_added;
  fields["files_removed"] = result.files_removed;
  fields["already_committed"] = result.already_committed;
  fields["dry_run"] = result.dry_run;
  return fields;
}

void BindWrite(nb::module_& module) {
  BindEvolve(module);
  module.def("seal_parquet_tail", [](const nb::bytes& tail, int64_t offset) {
    const std::string sealed = Check(parquet::SealTail(View(tail), offset));
    return nb::bytes(sealed.data(), sealed.size());
  });
  nb::enum_<Layout>(module, "Layout")
      .value("lookup", Layout::kLookup)
      .value("compact", Layout::kCompact);
  nb::enum_<WhenMatched>(module, "WhenMatched")
      .value("update", WhenMatched::kUpdate)
      .value("delete", WhenMatched::kDelete)
      .value("ignore", WhenMatched::kIgnore);
  nb::enum_<WhenNotMatched>(module, "WhenNotMatched")
      .value("insert", WhenNotMatched::kInsert)
      .value("ignore", WhenNotMatched::kIgnore);
  const auto any = nb::arg();
  const auto optional = nb::arg().none();
  module.def("create_table", CreateTable)
      .def("drop_table", DropTable)
      .def("expire", Expire, any, optional, optional, any, any, any)
      .def("append", Append, any, any, optional, any)
      .def("overwrite", Overwrite, any, any, any, optional, any)
      .def("restore", Restore)
      .def("register_files", RegisterFiles)
      .def("delete", Delete)
      .def("update", Update)
      .def("merge", Merge)
      .def("compact", Compact, any, any, any, optional, any, any, any)
      .def("find_commit", FindCommit)
      .def("add_column", AddColumn)
      .def("rename_column", RenameColumn)
      .def("drop_column", DropColumn);
}

}  // namespace skipstone::python
