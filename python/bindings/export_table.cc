// Makes pyarrow tables through the C interface, since pyarrow's Arrow is not ours.
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "call.h"
#include "convert.h"

namespace skipstone::python {
namespace {

struct KnownSchema {
  std::shared_ptr<arrow::Schema> ours;
  nb::object theirs;
};

struct Pyarrow {
  nb::module_ module = nb::module_::import_("pyarrow");
  nb::object import_schema = module.attr("Schema").attr("_import_from_c_capsule");
  nb::object import_batch = module.attr("RecordBatch").attr("_import_from_c");
  nb::object from_batches = module.attr("Table").attr("from_batches");
  // Importing its schema would be most of what it costs to hand over a small take.
  std::array<KnownSchema, 8> recent;
  size_t oldest = 0;
};

Pyarrow* pyarrow = nullptr;  // Under the GIL. Never destroyed, since the interpreter goes first.

// What pyarrow makes of such a field changes when a program registers an extension type.
bool NamesExtension(const std::shared_ptr<arrow::Field>& field) {
  return (field->metadata() && field->metadata()->Contains("ARROW:extension:name")) ||
         std::ranges::any_of(field->type()->fields(), NamesExtension);
}

// Schema::Equals() would first make a fingerprint of the new schema, which is slower.
bool SameSchema(const arrow::Schema& a, const arrow::Schema& b) {
  const auto same = [](const auto& x, const auto& y) { return x->Equals(y, true); };
  return &a == &b ||
         (a.metadata() == b.metadata() && std::ranges::equal(a.fields(), b.fields(), same));
}

nb::object PyarrowSchema(const std::shared_ptr<arrow::Schema>& schema) {
  for (const KnownSchema& known : pyarrow->recent) {
    if (known.ours && SameSchema(*known.ours, *schema)) return known.theirs;
  }
  nb::object theirs = pyarrow->import_schema(ExportSchema(*schema));
  if (std::ranges::none_of(schema->fields(), NamesExtension)) {
    KnownSchema entry{schema, theirs};
    std::swap(entry, pyarrow->recent[pyarrow->oldest++ % pyarrow->recent.size()]);
  }
  return theirs;
}

nb::object PyarrowBatch(const arrow::RecordBatch& batch, nb::handle schema) {
  ArrowArray array{};
  Check(arrow::ExportRecordBatch(batch, &array));
  const auto release = [](ArrowArray* left) {
    if (left->release) left->release(left);
  };
  const std::unique_ptr<ArrowArray, decltype(release)> unless_moved(&array);
  return pyarrow->import_batch(reinterpret_cast<uintptr_t>(&array), schema);
}

}  // namespace

void ImportPyarrow() { pyarrow = new Pyarrow; }

nb::object ExportTable(const std::shared_ptr<arrow::Table>& table) {
  const nb::object schema = PyarrowSchema(table->schema());
  nb::list batches;
  arrow::TableBatchReader reader(*table);
  while (const auto batch = Check(reader.Next())) batches.append(PyarrowBatch(*batch, schema));
  return pyarrow->from_batches(batches, schema);
}

}  // namespace skipstone::python
