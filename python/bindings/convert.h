// Values between C++ and Python. Arrow data crosses in the capsules of the Arrow C interface.
// Everything here needs the GIL, and throws a Python error when it fails.
#pragma once

#include <arrow/type_fwd.h>
#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "skipstone/context.h"
#include "skipstone/scan_options.h"

namespace skipstone::python {

namespace nb = nanobind;

// For people: bytes that are not UTF-8 become escapes.
nb::str Text(std::string_view bytes);
// For the operating system: os.fsencode() gives the same bytes back.
nb::str Path(std::string_view bytes);

inline std::string_view View(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes Bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
// From a list of bytes.
std::vector<std::string> Strings(nb::handle list);
// From a list of bytes, or None.
std::optional<std::vector<std::string>> OptionalStrings(nb::handle list);
// From a list of [name, SQL], as bytes.
std::vector<ComputedColumn> ComputedColumns(nb::handle list);

// From native int64 values.
std::vector<int64_t> RowIds(const nb::bytes& packed);
// None for a negative count.
inline nb::object CountOrNone(int64_t count) { return count < 0 ? nb::none() : nb::cast(count); }

template <typename Items, typename Convert>
nb::list ListOf(const Items& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

nb::dict StatsFields(const Stats& stats);

nb::capsule ExportSchema(const arrow::Schema& schema);
// The capsules of the schema and of the array.
nb::tuple ExportBatch(const arrow::RecordBatch& batch);
nb::capsule ExportStream(std::shared_ptr<arrow::RecordBatchReader> reader);
// A pyarrow.Table, and not a capsule. REQUIRES: ImportPyarrow() has run.
nb::object ExportTable(const std::shared_ptr<arrow::Table>& table);
void ImportPyarrow();

// From an object with __arrow_c_schema__.
std::shared_ptr<arrow::Schema> ImportSchema(nb::handle schema);
// From an object with __arrow_c_array__.
std::shared_ptr<arrow::Array> ImportArray(nb::handle array);
// From an object with __arrow_c_stream__.
std::shared_ptr<arrow::RecordBatchReader> ImportStream(nb::handle stream);

}  // namespace skipstone::python
