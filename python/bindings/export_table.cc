// Makes pyarrow tables through the C interface, since pyarrow's Arrow is not ours.
#include <arrow/array/array_base.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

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

// Numbers, times, text and bytes in one chunk, whose buffers are just those of the C interface.
bool IsPlain(const std::shared_ptr<arrow::ChunkedArray>& column) {
  const arrow::Type::type id = column->type()->id();
  return column->num_chunks() == 1 && (arrow::is_primitive(id) || arrow::is_base_binary_like(id) ||
                                       arrow::is_fixed_size_binary(id));
}

// Arrow's exporter allocates several times for each column, which shows in a small take. pyarrow
// releases a batch only as a whole, so here its columns own nothing.
ArrowArray ExportPlain(const arrow::Table& table) {
  struct Column {
    std::shared_ptr<arrow::ArrayData> data;
    std::array<const void*, 3> buffers{};
    ArrowArray array{};
  };
  struct Batch {
    std::vector<Column> columns;
    std::vector<ArrowArray*> children;
    const void* validity = nullptr;
  };
  auto batch = std::make_unique<Batch>();
  batch->columns.reserve(table.num_columns());
  batch->children.reserve(table.num_columns());
  for (const auto& chunks : table.columns()) {
    Column& column = batch->columns.emplace_back(Column{chunks->chunk(0)->data()});
    const arrow::ArrayData& data = *column.data;
    for (size_t i = 0; i < data.buffers.size(); ++i) {
      column.buffers.at(i) = data.buffers[i] ? data.buffers[i]->data() : nullptr;
    }
    column.array = {.length = data.length,
                    .null_count = data.GetNullCount(),
                    .offset = data.offset,
                    .n_buffers = std::ssize(data.buffers),
                    .buffers = column.buffers.data(),
                    .release = [](ArrowArray* array) { array->release = nullptr; }};
    batch->children.push_back(&column.array);
  }
  const auto release = [](ArrowArray* array) {
    delete static_cast<Batch*>(array->private_data);
    array->release = nullptr;
  };
  return {.length = table.num_rows(),
          .n_buffers = 1,
          .n_children = table.num_columns(),
          .buffers = &batch->validity,
          .children = batch->children.data(),
          .release = release,
          .private_data = batch.release()};
}

nb::object PyarrowBatch(ArrowArray array, nb::handle schema) {
  const auto release = [](ArrowArray* left) {
    if (left->release) left->release(left);
  };
  const std::unique_ptr<ArrowArray, decltype(release)> unless_moved(&array);
  return pyarrow->import_batch(reinterpret_cast<uintptr_t>(&array), schema);
}

}  // namespace

void ImportPyarrow() { pyarrow = new Pyarrow; }

nb::object ExportTable(const std::shared_ptr<arrow::Table>& table) {
  const ExitHold hold;  // pyarrow lets go of the GIL, and a thread must not be ended in here.
  const nb::object schema = PyarrowSchema(table->schema());
  nb::list batches;
  if (std::ranges::all_of(table->columns(), IsPlain)) {
    batches.append(PyarrowBatch(ExportPlain(*table), schema));
  } else {
    arrow::TableBatchReader reader(*table);
    while (const auto batch = Check(reader.Next())) {
      ArrowArray array{};
      Check(arrow::ExportRecordBatch(*batch, &array));
      batches.append(PyarrowBatch(array, schema));
    }
  }
  return pyarrow->from_batches(batches, schema);
}

}  // namespace skipstone::python
