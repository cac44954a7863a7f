#include <arrow/array/array_base.h>
#include <arrow/extension/uuid.h>
#include <arrow/json/from_string.h>
#include <arrow/type.h>

#include "check.h"
#include "sources/ducklake/text/nested_text.h"
#include "sources/ducklake/text/text_value.h"

namespace skipstone::ducklake {
namespace {

using arrow::TimeUnit;
using Type = std::shared_ptr<arrow::DataType>;

struct Case {
  Type type;
  std::string text;
  std::string json;  // Empty: the text is refused.
};

void Expect(const Case& each, const Result<std::shared_ptr<arrow::Array>>& parsed) {
  SCOPED_TRACE(each.type->ToString() + " " + each.text);
  ASSERT_EQ(parsed.ok(), !each.json.empty()) << parsed.status();
  if (!parsed.ok()) return;
  const auto expected = Must(arrow::json::ArrayFromJSONString(each.type, "[" + each.json + "]"));
  EXPECT_TRUE((*parsed)->Equals(expected)) << (*parsed)->ToString();
}

TEST(TextValue, ReadsWhatCatalogsHold) {
  const std::vector<Case> cases = {
      {arrow::boolean(), "1", "true"},
      {arrow::boolean(), "false", "false"},
      {arrow::boolean(), "2", ""},
      {arrow::int8(), "-128", "-128"},
      {arrow::int8(), "128", ""},
      {arrow::int32(), "1.5", ""},
      {arrow::uint8(), "-1", ""},
      {arrow::uint64(), "18446744073709551615", "18446744073709551615"},
      {arrow::uint64(), "18446744073709551616", ""},
      {arrow::float32(), "0.1", "0.1"},
      {arrow::float64(), "-Infinity", "-Inf"},
      {arrow::float64(), "1e+100x", ""},
      {arrow::decimal128(4, 2), "-1.5", "\"-1.50\""},
      {arrow::decimal128(2, 2), ".05", "\"0.05\""},
      {arrow::decimal128(4, 2), "1.005", ""},
      {arrow::decimal128(4, 2), "100", ""},
      {arrow::date32(), "0044-03-15 (BC)", "-735160"},
      {arrow::date32(), "-infinity", "-2147483647"},
      {arrow::date32(), "2024", ""},  // A partition number, stored as an added file's bound.
      {arrow::time64(TimeUnit::MICRO), "01:02:03+02:30", "81123000000"},
      {arrow::timestamp(TimeUnit::MILLI), "1970-01-02", "86400000"},
      {arrow::timestamp(TimeUnit::MICRO, "UTC"), "1970-01-01 05:30:00.5+05:30", "500000"},
      {arrow::timestamp(TimeUnit::NANO), "infinity", "9223372036854775807"},
      {arrow::timestamp(TimeUnit::NANO), "2300-01-01 00:00:00", ""},
      {arrow::month_day_nano_interval(), "1 year 2 mons -3 days +00:00:01", "[14, -3, 1000000000]"},
      {arrow::month_day_nano_interval(), "0 months 1 days -5 microseconds", "[0, 1, -5000]"},
      {arrow::month_day_nano_interval(), "-100:00:00", "[0, 0, -360000000000000]"},
      {arrow::month_day_nano_interval(), "1 century", "[1200, 0, 0]"},
      {arrow::month_day_nano_interval(), "1 fortnight", ""},
      {arrow::utf8(), "", "\"\""},
      {arrow::utf8(), "\xff", ""},
      {arrow::binary(), "\\x00a\\x5C", R"("\u0000a\\")"},
      {arrow::binary(), "\\x0", ""},
      {arrow::extension::uuid(), "00112233", ""},
  };
  for (const Case& each : cases) Expect(each, ParseConstant(each.text, each.type));
}

table::Column Numbered(table::Column column, int32_t& next) {
  column.field_id = next++;
  for (table::Column& child : column.children) child = Numbered(child, next);
  return column;
}

Result<std::shared_ptr<arrow::Array>> ParseNested(const Case& each, Spelling spelling) {
  int32_t next = 1;
  const table::Column column =
      Numbered(table::Column::FromField(arrow::field("c", each.type)), next);
  sql::SqlRowsBuilder cells(std::vector{SqlType::kText});
  cells.AddText(0, each.text);
  return ParseColumn(sql::SqlRows(cells.Finish(1)), 0, spelling, column, column);
}

TEST(NestedText, ReadsTheDisplayForm) {
  const Type strings = arrow::list(arrow::utf8());
  const Type pair = arrow::struct_({{"a", arrow::int32()}, {"b'c", arrow::utf8()}});
  const std::vector<Case> cases = {
      {strings, "[]", "[]"},
      {strings, R"([a b, NULL, 'NULL', '', 'it\'s', x\y, 'a,b'])",
       R"(["a b", null, "NULL", "", "it's", "x\\y", "a,b"])"},
      {arrow::list(arrow::list(arrow::int32())), "[[1, NULL], [], NULL]", "[[1, null], [], null]"},
      {arrow::map(arrow::utf8(), pair), R"({'k='={'a': 1, 'b\'c': x}, z=NULL})",
       R"([["k=", [1, "x"]], ["z", null]])"},
      {arrow::map(arrow::utf8(), arrow::int32()), "{NULL=1}", ""},
      {strings, "[a", ""},
      {strings, "['a]", ""},
      {strings, "[a]]", ""},
      {pair, "{'a': 1}", "[1, null]"},
      {pair, "{'a': 1, 'other': x}", ""},
  };
  for (const Case& each : cases) Expect(each, ParseNested(each, Spelling::kDisplay));
}

TEST(NestedText, ReadsStructsWrittenAsSql) {
  const Type type = arrow::struct_(
      {{"s'", arrow::utf8()}, {"d", arrow::date32()}, {"l", arrow::list(arrow::utf8())}});
  const std::vector<Case> cases = {
      {type, R"({'s''': 'it''s \', 'd': CAST('1970-01-03' AS DATE), 'l': ['a\'b']})",
       R"(["it's \\", 2, ["a'b"]])"},
      {type, "{'s''': CONCAT('a', chr(0), 'b'), 'd': NULL, 'l': NULL}",
       R"(["a\u0000b", null, null])"},
      {type, "{'s''': CAST('a', 'd': NULL, 'l': NULL}", ""},
  };
  for (const Case& each : cases) Expect(each, ParseNested(each, Spelling::kSql));
}

}  // namespace
}  // namespace skipstone::ducklake
