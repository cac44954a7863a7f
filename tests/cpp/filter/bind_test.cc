// Names, the shape of a bound filter, errors and limits.
#include <arrow/array/builder_primitive.h>

#include "check.h"
#include "expr/sql/parser.h"
#include "filter/match_rows.h"

namespace skipstone::filter {
namespace {

using arrow::field;

const arrow::Schema& TestSchema() {
  static const arrow::Schema schema(
      {field("x", arrow::int64()), field("amount", arrow::float64()), field("name", arrow::utf8()),
       field("day", arrow::date32()), field("Ab", arrow::int32()), field("aB", arrow::int32()),
       field("s", arrow::struct_({field("inner", arrow::int32())})), field("a\"b c", arrow::int8()),
       field("tags", arrow::list(arrow::int32())), field("blob", arrow::binary())});
  return schema;
}

Result<BoundFilter> BindSql(const std::string& sql) {
  const Param one{Json(arrow::int64(), "[1]")};
  const Param many{Json(arrow::int64(), "[1, 2]"), true};
  const Param nested{Json(arrow::list(arrow::int64()), "[[1]]")};
  return Bind({sql, {{"one", one}, {"many", many}, {"nested", nested}}}, TestSchema());
}

std::string Repeat(const std::string& text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST(Bind, ErrorsNameTheirCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {" \n-- nothing", "the filter is blank"},
      {"amuont > 1", R"(no column "amuont"; did you mean "amount"?)"},
      {"hostname_of_it = 1", R"(no column "hostname_of_it"; the names are ")"},
      {"name = \"bob\"", "a string takes single quotes"},
      {"s.iner = 1", R"(has no field "iner"; did you mean "inner"?)"},
      {"x.y = 1", "is not a struct"},
      {"ab = 1", "ambiguous"},
      {"lowr(name) = 'a'", R"(no function "lowr"; did you mean "lower"?)"},
      {"name + 1 > 2", R"("+" does not take (VARCHAR, INTEGER))"},
      {"count(*) > 1", "belongs in an aggregate"},
      {"max(x) > 1", "max() belongs in aggregate()"},
      {"CASE WHEN x > 1 THEN 2", "expected WHEN, ELSE or END"},
      {"CASE WHEN name THEN 2 END", "expected a condition"},
      {"extract(year, day) = 1", R"(expected "FROM")"},
      {"x > 1 && x < 3", "take AND, OR and NOT"},
      {"name GLOB 'a'", R"("GLOB" is not supported)"},
      {"x IN (SELECT 1)", R"("SELECT" is not supported)"},
      {"x >", "but the filter ends"},
      {"(x > 1", "expected \")\""},
      {"x = 1 = TRUE", "expected AND, OR or the end"},
      {"x = 1; DROP", R"(found ";")"},
      {"x IN (1 2)", "expected a comma"},
      {"x IS 1", "expected NULL, TRUE"},
      {"name = 'open", "quote is never closed"},
      {"x = 1 /* open", "comment is never closed"},
      {"x = 12abc", "'12abc' is not a number"},
      {"x = 'seven'", "'seven' is not a number"},
      {"day = '2023-02-29'", "is not a date"},
      {"day = 2024", "type date32[day] with a number; write a date in single quotes"},
      {"day > TIMESTAMP '2024-01-01 25:00'", "cannot cast '2024-01-01 25:00' to TIMESTAMP"},
      {"day > INTERVAL 1 MONTH", "with an interval"},
      {"name = 7", R"(cannot compare column "name")"},
      {"name = x", R"(with column "x")"},
      {"tags = 1", R"(cannot compare column "tags")"},
      {"blob = '\\q'", "is not a blob"},
      {"name", "expected a condition"},
      {"x LIKE '1%'", "does not take (BIGINT, VARCHAR)"},
      {"name LIKE 'a!' ESCAPE '!'", "ends with its escape"},
      {"name LIKE 'a' ESCAPE 'ab'", "one character"},
      {"x = 128::TINYINT", "out of range for TINYINT"},
      {"x = 99.95::DECIMAL(3, 1)", "out of range"},
      {"x = 'nan'::DOUBLE::INT", "out of range"},
      {"x = 1::DATE", "cannot cast INTEGER to DATE"},
      {"x = 1::WIDGET", "expected a type"},
      {"x = $other", R"("$other" has no value)"},
      {"x = $many", "with a value of type list"},
      {"x IN $one", "IN needs a list"},
      {"x = $nested", "cannot compare"},
      {"name IN $many", "cannot compare"},
  };
  for (const auto& [sql, message] : cases) {
    const Status status = BindSql(sql).status();
    ASSERT_FALSE(status.ok()) << sql;
    EXPECT_TRUE(FailsWith(status, message)) << sql;
    EXPECT_TRUE(FailsWith(status, "at position")) << sql;
    EXPECT_EQ(KindOf(status), ErrorKind::kFilter) << sql;
  }
}

TEST(Bind, ErrorPointsAtTheCharacter) {
  EXPECT_EQ(BindSql("name = 'é\x1b'\nAND nme = 1").status().message(),
            "there is no column \"nme\"; did you mean \"name\"? (at position 17 of the filter)\n"
            "  name = 'é?' AND nme = 1\n"
            "                  ^");
  const std::string padding = Repeat("x = 1 OR ", 1000);
  const std::string message = BindSql(padding + "? " + padding).status().message();
  EXPECT_LT(message.size(), 300);
  EXPECT_TRUE(message.ends_with("...\n" + std::string(2 + 3 + 48, ' ') + "^")) << message;
}

TEST(Bind, GroupsConjunctsByColumn) {
  const BoundFilter filter = Must(
      BindSql("(day IS NULL AND FALSE OR x >= 1) AND name LIKE '%a' AND (x < 5 AND x < amount) AND "
              "name LIKE 'b_'"));
  std::vector<std::string> names;
  for (const Conjunct& conjunct : filter.conjuncts) {
    names.emplace_back();
    for (const int column : conjunct.columns) names.back() += filter.columns[column].name + ";";
  }
  EXPECT_EQ(names, (std::vector<std::string>{"x;", "name;", "x;amount;"}));
  EXPECT_EQ(filter.columns.size(), 3);
  EXPECT_TRUE(Must(BindSql("")).conjuncts.empty());
  EXPECT_TRUE(Must(BindSql("1 = 1")).conjuncts.empty());
}

TEST(FindColumn, ReadsNamesAsAFilterDoes) {
  const auto find = [](const char* name) { return Must(FindColumn(TestSchema(), name)).indices; };
  EXPECT_EQ(find("aB"), std::vector{5});
  EXPECT_EQ(find("AMOUNT"), std::vector{1});
  EXPECT_EQ(find("S.\"inner\""), (std::vector{6, 0}));
  EXPECT_EQ(find("a\"b c"), std::vector{7});
  EXPECT_EQ(find("\"A\"\"b c\""), std::vector{7});
  EXPECT_TRUE(FailsWith(FindColumn(TestSchema(), "nam e"), R"(did you mean "name")"));
  EXPECT_EQ(KindOf(FindColumn(TestSchema(), "").status()), ErrorKind::kSchema);
}

TEST(Limits, DepthIsRefusedBeforeTheStackEnds) {
  const auto nest = [](int depth) {
    return Repeat("x = 1 AND (amount = 2 OR (", depth / 2) + "x = 3" + Repeat("))", depth / 2);
  };
  EXPECT_TRUE(BindSql(nest(expr::kMaxSqlDepth)).ok());
  EXPECT_TRUE(FailsWith(BindSql(nest(expr::kMaxSqlDepth + 2)), "nests more than"));
  for (const std::string& sql :
       {Repeat("(", 100'000), Repeat("NOT ", 100'000), Repeat("- ", 100'000),
        Repeat("CAST(", 100'000), Repeat("f([CASE ", 100'000), "x" + Repeat(" + 1", 100'000),
        "x" + Repeat("[1]::INT.y", 100'000), Repeat("x IN y[", 100'000),
        "x > 1" + Repeat(" IS DISTINCT FROM amount > 1", 100'000),
        "x > 1" + Repeat(" IS DISTINCT FROM amount > 1 NOTNULL", 100'000)}) {
    EXPECT_TRUE(FailsWith(BindSql(sql), "nests more than")) << sql.substr(0, 50);
  }
}

TEST(Limits, ASubjectIsNotRepeatedWithoutEnd) {
  const std::string sql = Repeat("(", 60) + "x" + Repeat(" BETWEEN x AND x)::INT", 60);
  EXPECT_TRUE(FailsWith(BindSql(sql), "tested too many times"));
}

TEST(Limits, LongChainsAndLists) {
  const BatchPtr batch = BatchOf({{"x", Json(arrow::int64(), "[0, 1, 299997, 2999997, 3000000]")}});
  std::string chain = "FALSE";
  for (int i = 0; i < 100'000; ++i) chain += " OR x = " + std::to_string(3 * i);
  EXPECT_EQ(Must(MatchRows(Filter{chain}, *batch)), "10100");

  std::string list;
  arrow::Int64Builder values;
  for (int64_t i = 0; i < 1'000'000; ++i) {
    list += std::to_string(3 * i) + ",";
    Must(values.Append(3 * i));
  }
  EXPECT_EQ(Must(MatchRows(Filter{"x IN (" + list + ")"}, *batch)), "10110");
  EXPECT_EQ(Must(MatchRows(Filter{"x IN $v", {{"v", {Must(values.Finish()), true}}}}, *batch)),
            "10110");
}

}  // namespace
}  // namespace skipstone::filter
