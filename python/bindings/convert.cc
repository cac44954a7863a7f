#include "convert.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <cstring>
#include <utility>

#include "call.h"

namespace skipstone::python {
namespace {

constexpr const char* kSchemaName = "arrow_schema";
constexpr const char* kArrayName = "arrow_array";
constexpr const char* kStreamName = "arrow_array_stream";

nb::str OwnedStr(PyObject* text) {
  if (!text) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

// A capsule that owns an empty C struct, and releases it unless a consumer has moved it out.
template <typename Struct>
nb::capsule NewCapsule(const char* name) {
  return nb::capsule(new Struct{}, name, [](void* pointer) noexcept {
    const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
    if (owned->release) owned->release(owned.get());
  });
}

template <typename Struct>
Struct* Contents(nb::handle capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (!pointer) throw nb::python_error();
  return static_cast<Struct*>(pointer);
}

}  // namespace

nb::str Text(std::string_view bytes) {
  return OwnedStr(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

nb::str Path(std::string_view bytes) {
  return OwnedStr(PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes)));
}

std::vector<std::string> Strings(nb::handle list) {
  std::vector<std::string> strings;
  for (const nb::handle item : list) strings.emplace_back(View(nb::cast<nb::bytes>(item)));
  return strings;
}

std::optional<std::vector<std::string>> OptionalStrings(nb::handle list) {
  if (list.is_none()) return std::nullopt;
  return Strings(list);
}

std::vector<ComputedColumn> ComputedColumns(nb::handle list) {
  std::vector<ComputedColumn> columns;
  for (const nb::handle pair : list) {
    const std::vector<std::string> texts = Strings(pair);
    columns.push_back({texts.at(0), texts.at(1)});
  }
  return columns;
}

std::vector<int64_t> RowIds(const nb::bytes& packed) {
  std::vector<int64_t> ids(packed.size() / sizeof(int64_t));
  if (!ids.empty()) std::memcpy(ids.data(), packed.data(), ids.size() * sizeof(int64_t));
  return ids;
}

nb::dict StatsFields(const Stats& stats) {
  nb::dict fields;
  fields["data_files_opened"] = stats.data_files_opened;
  fields["delete_files_opened"] = stats.delete_files_opened;
  fields["footers_read"] = stats.footers_read;
  fields["pages_read"] = stats.pages_read;
  fields["read_calls"] = stats.read_calls;
  fields["bytes_read"] = stats.bytes_read;
  fields["fallback_decodes"] = stats.fallback_decodes;
  fields["bytes_written"] = stats.bytes_written;
  fields["manifests_read"] = stats.manifests_read;
  return fields;
}

nb::capsule ExportSchema(const arrow::Schema& schema) {
  nb::capsule capsule = NewCapsule<ArrowSchema>(kSchemaName);
  Check(arrow::ExportSchema(schema, Contents<ArrowSchema>(capsule, kSchemaName)));
  return capsule;
}

nb::tuple ExportBatch(const arrow::RecordBatch& batch) {
  const nb::capsule array = NewCapsule<ArrowArray>(kArrayName);
  Check(arrow::ExportRecordBatch(batch, Contents<ArrowArray>(array, kArrayName)));
  return nb::make_tuple(ExportSchema(*batch.schema()), array);
}

nb::capsule ExportStream(std::shared_ptr<arrow::RecordBatchReader> reader) {
  nb::capsule capsule = NewCapsule<ArrowArrayStream>(kStreamName);
  Check(arrow::ExportRecordBatchReader(std::move(reader),
                                       Contents<ArrowArrayStream>(capsule, kStreamName)));
  return capsule;
}

std::shared_ptr<arrow::Schema> ImportSchema(nb::handle schema) {
  const nb::object capsule = schema.attr("__arrow_c_schema__")();
  return Check(arrow::ImportSchema(Contents<ArrowSchema>(capsule, kSchemaName)));
}

std::shared_ptr<arrow::Array> ImportArray(nb::handle array) {
  const nb::object capsules = array.attr("__arrow_c_array__")();
  return Check(arrow::ImportArray(Contents<ArrowArray>(capsules[1], kArrayName),
                                  Contents<ArrowSchema>(capsules[0], kSchemaName)));
}

std::shared_ptr<arrow::RecordBatchReader> ImportStream(nb::handle stream) {
  const nb::object capsule = stream.attr("__arrow_c_stream__")();
  return Check(arrow::ImportRecordBatchReader(Contents<ArrowArrayStream>(capsule, kStreamName)));
}

}  // namespace skipstone::python
