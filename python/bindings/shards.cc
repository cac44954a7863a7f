#include "skipstone/shards.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

nb::object ExportKeys(const std::shared_ptr<arrow::Array>& keys) {
  return ExportTable(
      arrow::Table::Make(arrow::schema({arrow::field("key", keys->type())}), {keys}));
}

nb::dict FindShards(const TableHandle& self, const nb::bytes& column) {
  const std::string_view name = View(column);
  const Shards shards = Blocking([&] { return self.table->Shards(name); });
  nb::dict fields;
  fields["reason"] = Text(shards.reason);
  fields["buckets"] = shards.buckets;
  fields["keys"] = ExportKeys(shards.keys);
  fields["files"] = ListOf(shards.files, [](const auto& paths) { return ListOf(paths, Path); });
  return fields;
}

nb::dict AlignScans(const Scan& left, const Scan& right, const nb::bytes& left_on,
                    const nb::bytes& right_on, std::optional<int64_t> task_bytes) {
  const AlignOptions options{std::string(View(left_on)), std::string(View(right_on)), task_bytes};
  const Alignment groups = Blocking([&] { return Align(left, right, options); });
  const auto tasks = [](const std::vector<Task>& group) {
    return ListOf(group, [](const Task& task) { return task; });
  };
  nb::dict fields;
  fields["keys"] = ExportKeys(groups.keys);
  fields["left"] = ListOf(groups.left, tasks);
  fields["right"] = ListOf(groups.right, tasks);
  return fields;
}

GroupJoin MakeJoin(nb::handle left, nb::handle right, nb::handle left_on, nb::handle right_on,
                   JoinKind kind) {
  return Check(GroupJoin::Make(ImportSchema(left), ImportSchema(right),
                               {Strings(left_on), Strings(right_on), kind}));
}

nb::object JoinTables(const GroupJoin& self, nb::handle left, nb::handle right) {
  const auto left_rows = Check(ImportStream(left)->ToTable());
  const auto right_rows = Check(ImportStream(right)->ToTable());
  return ExportTable(Blocking([&] { return self.Join(*left_rows, *right_rows); }));
}

}  // namespace

void BindShards(nb::module_& module) {
  module.def("shards", FindShards);
  module.def("align", AlignScans, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  nb::enum_<JoinKind>(module, "JoinKind")
      .value("inner", JoinKind::kInner)
      .value("left", JoinKind::kLeft)
      .value("right", JoinKind::kRight)
      .value("full", JoinKind::kFull)
      .value("semi", JoinKind::kSemi)
      .value("anti", JoinKind::kAnti);
  nb::class_<GroupJoin>(module, "GroupJoin")
      .def_static("make", MakeJoin)
      .def("schema", [](const GroupJoin& self) { return ExportSchema(*self.schema()); })
      .def("needs", &GroupJoin::Needs)
      .def("join", JoinTables);
}

}  // namespace skipstone::python
