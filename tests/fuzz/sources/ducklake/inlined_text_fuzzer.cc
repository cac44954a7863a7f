// Any text in an inlined column gives an error or one valid value.
#include <arrow/array/array_base.h>
#include <arrow/extension/uuid.h>
#include <arrow/type.h>

#include <cstdlib>
#include <vector>

#include "sources/ducklake/text/nested_text.h"

namespace skipstone::ducklake {
namespace {

table::Column Numbered(table::Column column) {
  int32_t next = 0;
  for (table::Column& child : column.children) {
    child = Numbered(child);
    child.field_id = next++;
  }
  return column;
}

// The first byte chooses the type, the nesting and the spelling.
void Parse(uint8_t choice, std::string_view text) {
  static const arrow::DataTypeVector kLeaves = {arrow::utf8(),
                                                arrow::binary(),
                                                arrow::extension::uuid(),
                                                arrow::float32(),
                                                arrow::decimal128(38, 9),
                                                arrow::timestamp(arrow::TimeUnit::NANO),
                                                arrow::date32(),
                                                arrow::month_day_nano_interval()};
  const auto& leaf = kLeaves[choice % 8];
  const arrow::DataTypeVector shapes = {leaf, arrow::list(leaf),
                                        arrow::map(leaf, arrow::list(leaf)),
                                        arrow::struct_({{"a", leaf}, {"b", arrow::list(leaf)}})};
  const table::Column column =
      Numbered(table::Column::FromField(arrow::field("c", shapes[choice / 8 % 4])));
  sql::SqlRowsBuilder cells(std::vector{SqlType::kText});
  cells.AddText(0, text);
  const auto values =
      ParseColumn(sql::SqlRows(cells.Finish(1)), 0,
                  choice < 128 ? Spelling::kDisplay : Spelling::kSql, column, column);
  if (values.ok() && ((*values)->length() != 1 || !(*values)->ValidateFull().ok())) std::abort();
}

}  // namespace
}  // namespace skipstone::ducklake

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0)
    skipstone::ducklake::Parse(data[0], {reinterpret_cast<const char*>(data + 1), size - 1});
  return 0;
}
