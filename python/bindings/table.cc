#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

TableHandle OpenPaths(nb::handle sources, nb::handle schema, bool union_by_name,
                      const nb::bytes& index_dir, const ContextHandle& in,
                      std::optional<int64_t> version, nb::handle tag) {
  const std::vector<std::string> paths = Strings(sources);
  OpenOptions options{.schema = schema.is_none() ? nullptr : ImportSchema(schema),
                      .union_by_name = union_by_name,
                      .index_dir = std::string(View(index_dir)),
                      .context = in.context,
                      .version = version};
  if (!tag.is_none()) options.tag = View(nb::cast<nb::bytes>(tag));
  return {Blocking([&] { return Table::Open(paths, options); })};
}

// From (filter, columns or None, limit or None, ordered, skip, decoder, order_by).
ScanOptions ToScanOptions(const nb::tuple& parts) {
  return {.where = ToFilter(nb::cast<nb::tuple>(parts[0])),
          .columns = OptionalStrings(parts[1]),
          .limit = nb::cast<std::optional<int64_t>>(parts[2]),
          .ordered = nb::cast<bool>(parts[3]),
          .skip = nb::cast<bool>(parts[4]),
          .decoder = nb::cast<Decoder>(parts[5]),
          .order_by = std::string(View(nb::cast<nb::bytes>(parts[6]))),
          .computed = ComputedColumns(parts[7])};
}

Scan MakeScan(const TableHandle& self, const nb::tuple& parts) {
  const ScanOptions options = ToScanOptions(parts);
  return Blocking([&] { return self.table->Scan(options); });
}

// From (an id or microseconds since 1970, whether it is the latter).
SnapshotOrTime ToSnapshotOrTime(const nb::tuple& when) {
  const auto number = nb::cast<int64_t>(when[0]);
  if (!nb::cast<bool>(when[1])) return number;
  return std::chrono::sys_time<std::chrono::microseconds>(std::chrono::microseconds(number));
}

Scan Changes(const TableHandle& self, const nb::tuple& from, const nb::tuple& to,
             const nb::tuple& parts, bool include_moved) {
  const ChangesOptions options = {ToScanOptions(parts), include_moved};
  const SnapshotOrTime start = ToSnapshotOrTime(from);
  const SnapshotOrTime end = ToSnapshotOrTime(to);
  return Blocking([&] { return self.table->Changes(start, end, options); });
}

nb::object Take(const TableHandle& self, const nb::bytes& packed_ids, nb::handle columns,
                Missing missing, Decoder decoder, nb::handle listing_id) {
  const std::vector<int64_t> ids = RowIds(packed_ids);
  TakeOptions options{.columns = OptionalStrings(columns), .missing = missing, .decoder = decoder};
  if (!listing_id.is_none()) options.listing_id = View(nb::cast<nb::bytes>(listing_id));
  return ExportTable(Blocking([&] { return self.table->Take(ids, options); }));
}

nb::dict InfoFields(const TableInfo& info) {
  nb::dict fields;
  fields["files"] = info.files;
  fields["bytes"] = info.bytes;
  fields["rows"] = info.rows;
  fields["row_groups"] = info.row_groups;
  fields["row_groups_with_page_index"] = info.row_groups_with_page_index;
  fields["row_groups_with_bloom_filter"] = info.row_groups_with_bloom_filter;
  fields["partition_columns"] = ListOf(info.partition_columns, Text);
  fields["codecs"] = ListOf(info.codecs, Text);
  fields["writers"] = ListOf(info.writers, Text);
  fields["coverage"] = ListOf(info.coverage, CoverageFields);
  fields["notes"] = ListOf(info.notes, Text);
  return fields;
}

}  // namespace

void BindTable(nb::module_& module) {
  nb::enum_<Decoder>(module, "Decoder")
      .value("tuned", Decoder::kTuned)
      .value("libparquet", Decoder::kLibparquet);
  nb::enum_<Missing>(module, "Missing")
      .value("error", Missing::kError)
      .value("skip", Missing::kSkip)
      .value("null", Missing::kNull);

  using Self = const TableHandle&;
  const auto any = nb::arg();
  const auto optional = nb::arg().none();
  nb::class_<TableHandle> table(module, "Table");
  BindIndexes(module, table);
  BindLoader(module);
  table.def_static("open", OpenPaths, any, optional, any, any, any, optional, optional)
      .def("format", [](Self self) { return std::string(self.table->format()); })
      .def("schema", [](Self self) { return ExportSchema(*self.table->schema()); })
      .def(
          "files",
          [](Self self) { return ListOf(Blocking([&] { return self.table->ListFiles(); }), Path); })
      .def("pinned", [](Self self) { return TableHandle{self.table->Pinned()}; })
      .def("scan", MakeScan)
      .def("take", Take, any, optional, any, any, optional)
      .def("listing_id", [](Self self) { return self.table->listing_id(); })
      .def("info",
           [](Self self) { return InfoFields(Blocking([&] { return self.table->Info(); })); })
      .def("snapshot_id", [](Self self) { return self.table->snapshot_id(); })
      .def("changes", Changes)
      .def("protect_row_ids",
           [](Self self) { Blocking([&] { return self.table->ProtectRowIds(); }); })
      .def("refresh", [](Self self) { Blocking([&] { return self.table->Refresh(); }); })
      .def("serialize",
           [](Self self) { return Bytes(Blocking([&] { return self.table->Serialize(); })); })
      .def_static("deserialize", [](const nb::bytes& bytes, const ContextHandle& in) {
        const std::string_view view = View(bytes);
        return TableHandle{Blocking([&] { return Table::Deserialize(view, in.context); })};
      });
}

}  // namespace skipstone::python
