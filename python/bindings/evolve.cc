// The verbs that compute a column, or change a table's types, name, partitioning or order.
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"
#include "skipstone/pending_column.h"

namespace skipstone::python {
namespace {

// From (a filter that holds the SQL and its parameters, function or None, columns, batch size).
// REQUIRES: `parts` outlives the result.
ColumnFormula ToFormula(const nb::tuple& parts) {
  Filter sql = ToFilter(nb::cast<nb::tuple>(parts[0]));
  ColumnFormula formula = {.sql = std::move(sql.sql),
                           .params = std::move(sql.params),
                           .columns = OptionalStrings(parts[2]),
                           .batch_size = nb::cast<std::optional<int64_t>>(parts[3])};
  const nb::handle function = parts[1];
  if (function.is_none()) return formula;
  formula.function = [function](const auto& batch) -> arrow::Result<std::shared_ptr<arrow::Array>> {
    std::shared_ptr<arrow::Array> values;
    ARROW_RETURN_NOT_OK(CallPython([&] { values = ImportArray(function(ExportBatch(*batch))); }));
    return values;
  };
  return formula;
}

// Each `column` is a schema of one field.
nb::dict ComputeColumn(const TableHandle& self, nb::handle column, const nb::tuple& parts,
                       const nb::tuple& write) {
  const auto field = ImportSchema(column)->field(0);
  const ColumnFormula formula = ToFormula(parts);
  const WriteOptions options = ToWriteOptions(write);
  return WriteFields(Blocking([&] { return self.table->ComputeColumn(*field, formula, options); }));
}

nb::dict WidenColumn(const TableHandle& self, nb::handle column, const nb::tuple& write) {
  const auto field = ImportSchema(column)->field(0);
  const WriteOptions options = ToWriteOptions(write);
  return WriteFields(Blocking([&] { return self.table->WidenColumn(*field, options); }));
}

nb::dict RenameTable(const TableHandle& self, const nb::bytes& name, const nb::tuple& write) {
  const std::string_view view = View(name);
  const WriteOptions options = ToWriteOptions(write);
  return WriteFields(Blocking([&] { return self.table->Rename(view, options); }));
}

template <auto kVerb>
nb::dict SetKeys(const TableHandle& self, nb::handle keys, const nb::tuple& write) {
  const std::vector<std::string> all = Strings(keys);
  const WriteOptions options = ToWriteOptions(write);
  return WriteFields(Blocking([&] { return (*self.table.*kVerb)(all, options); }));
}

// Python ends the write with close(), since a traceback may keep the object alive.
struct ColumnHandle {
  PendingColumn& get() {
    if (!pending) Raise(ErrorKind::kArgument, "this write has ended");
    return *pending;
  }

  std::optional<PendingColumn> pending;
};

ColumnHandle BeginColumn(const TableHandle& self, nb::handle column, const nb::tuple& parts,
                         const nb::tuple& write) {
  const auto field = ImportSchema(column)->field(0);
  const ColumnFormula formula = ToFormula(parts);
  const WriteOptions options = ToWriteOptions(write);
  return {Blocking([&] { return PendingColumn::Begin(self.table, *field, formula, options); })};
}

nb::bytes WritePart(const nb::bytes& instructions, const nb::tuple& parts, int64_t index,
                    int64_t count, const ContextHandle& in) {
  const std::string_view view = View(instructions);
  const ColumnFormula formula = ToFormula(parts);
  return Bytes(Blocking(
      [&] { return PendingColumn::WriteFiles(view, formula, {index, count}, in.context); }));
}

nb::dict CommitColumn(ColumnHandle& self, nb::handle receipts) {
  const std::vector<std::string> all = Strings(receipts);
  PendingColumn& pending = self.get();
  return WriteFields(Blocking([&] { return pending.Commit(all); }));
}

}  // namespace

void BindEvolve(nb::module_& module) {
  module.def("compute_column", ComputeColumn)
      .def("widen_column", WidenColumn)
      .def("rename_table", RenameTable)
      .def("set_partitioning", SetKeys<&Table::SetPartitioning>)
      .def("set_sorting", SetKeys<&Table::SetSorting>);
  nb::class_<ColumnHandle>(module, "PendingColumn")
      .def_static("begin", BeginColumn)
      .def_static("write_files", WritePart)
      .def("instructions", [](ColumnHandle& self) { return Bytes(self.get().instructions()); })
      .def("commit", CommitColumn)
      .def("close", [](ColumnHandle& self) {
        const GilRelease release;
        self.pending.reset();
      });
}

}  // namespace skipstone::python
