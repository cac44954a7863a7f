// What filters mean. Each expected string has one character per row: T, F or N for null. They are
// DuckDB's answers, except where docs/reference/filters.md says that a literal compares exactly.
#include <arrow/array/array_dict.h>
#include <arrow/array/concatenate.h>
#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>

#include "check.h"
#include "filter/match_rows.h"

namespace skipstone::filter {
namespace {

using arrow::TimeUnit;
using Cases = std::vector<std::pair<std::string, std::string>>;
using Params = std::map<std::string, Param>;

std::string Outcomes(const std::string& sql, const BatchPtr& batch, const Params& params = {}) {
  const std::string yes = Must(MatchRows(Filter{sql, params}, *batch));
  const std::string no = Must(MatchRows(Filter{"NOT (" + sql + "\n)", params}, *batch));
  std::string outcomes;
  for (size_t row = 0; row < yes.size(); ++row) {
    outcomes += "NFT?"[(yes[row] - '0') * 2 + (no[row] - '0')];
  }
  return outcomes;
}

// Also on many copies of the rows at an odd offset, which the vector loops take.
void Check(const BatchPtr& batch, const Cases& cases, const Params& params = {}) {
  constexpr int kCopies = 50;
  const BatchPtr copies =
      Must(arrow::ConcatenateRecordBatches(arrow::RecordBatchVector(kCopies, batch)))->Slice(3);
  for (const auto& [sql, expected] : cases) {
    SCOPED_TRACE(sql + " on " + batch->schema()->ToString());
    EXPECT_EQ(Outcomes(sql, batch, params), expected);
    std::string repeated;
    for (int i = 0; i < kCopies; ++i) repeated += expected;
    EXPECT_EQ(Outcomes(sql, copies, params), repeated.substr(3));
  }
}

BatchPtr X(const std::shared_ptr<arrow::DataType>& type, const std::string& json) {
  return BatchOf({{"x", Json(type, json)}});
}

TEST(Meaning, EveryNumericType) {
  const Cases cases = {
      {"x = 7", "FTFN"},
      {"x == 7.0", "FTFN"},
      {"x <> 7", "TFTN"},
      {"7 != x", "TFTN"},
      {"x < 7.5", "TTFN"},
      {"7.5 <= x", "FFTN"},
      {"x = 7.5", "FFFN"},
      {"x > -1", "TTTN"},
      {"x >= .7e1", "FTTN"},
      {"x < 1e300", "TTTN"},
      {"x > -1e300", "TTTN"},
      {"x < 'nan'::DOUBLE", "TTTN"},
      {"x = ' 7 '", "FTFN"},
      {"x = 1_0_0", "FFTN"},
      {"x = - -(7)", "FTFN"},
      {"x", "FTTN"},
      {"x BETWEEN 7 AND 100", "FTTN"},
      {"x NOT BETWEEN 100 AND 7", "TTTN"},
      {"x BETWEEN NULL AND 7", "NNFN"},
      {"x IN (100, 0, 0, 7.5,)", "TFTN"},
      {"x IN (7, NULL)", "NTNN"},
      {"x IN [7, NULL]", "FTFN"},
      {"x IN (0,2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,99,100,101)", "TFTN"},
      {"x = NULL", "NNNN"},
      {"x IS NULL", "FFFT"},
      {"x NOTNULL", "TTTF"},
      {"x NOT NULL", "TTTF"},
      {"x IS DISTINCT FROM 7", "TFTT"},
      {"x IS NOT DISTINCT FROM NULL", "FFFT"},
      {"x < 7 OR x > 7 AND x < 100 OR x IS NULL", "TFFT"},
  };
  for (const auto& type : arrow::NumericTypes()) Check(X(type, "[0, 7, 100, null]"), cases);
  Check(X(arrow::float16(), "[0, 7, 100, null]"), cases);
  for (const auto& type : {arrow::decimal32(9, 2), arrow::decimal64(18, 2),
                           arrow::decimal128(38, 2), arrow::decimal256(76, 2)}) {
    Check(X(type, R"(["0.00", "7.00", "100.00", null])"), cases);
  }
  Check(X(arrow::dictionary(arrow::int8(), arrow::int64()), "[0, 7, 100, null]"), cases);
}

TEST(Meaning, LiteralsAreNeverWrappedOrRounded) {
  Check(X(arrow::int8(), "[-128, -8, -7, 127]"), {{"x < 200", "TTTT"},
                                                  {"x = 128", "FFFF"},
                                                  {"x > -7.4", "FFTT"},
                                                  {"x = '-7.4'", "FFFF"},
                                                  {"x <= -128 OR x >= 127", "TFFT"}});
  Check(X(arrow::uint64(), "[0, 9007199254740993, 18446744073709551615]"),
        {{"x IN (18446744073709551615, -1)", "FFT"},
         {"x = 9007199254740992e0", "FFF"},
         {"x < 18446744073709551616e0", "TTT"},
         {"x < " + std::string(50, '9'), "TTT"}});
  const std::string nines(74, '9');
  Check(X(arrow::decimal256(76, 2), R"(["-)" + nines + R"(.99", "-0.01", ")" + nines + R"(.99"])"),
        {{"x > " + nines, "FFT"},
         {"x = '-" + nines + ".99'", "TFF"},
         {"x < -0.005", "TTF"},
         {"x = -1e-2", "FTF"}});
}

TEST(Meaning, Floats) {
  for (const auto& type : {arrow::float32(), arrow::float64()}) {
    Check(X(type, "[-Inf, -0.0, 0.1, Inf, NaN]"), {{"x > 5", "FFFTT"},
                                                   {"x = 0", "FTFFF"},
                                                   {"x < 0", "TFFFF"},
                                                   {"x = 0.1", "FFTFF"},
                                                   {"x = '0.1'", "FFTFF"},
                                                   {"x = '-NaN'", "FFFFT"},
                                                   {"x > 'Infinity'::DOUBLE", "FFFFT"},
                                                   {"x > 1e308 AND x < 'inf'", "FFFFF"},
                                                   {"x <= 1e400", "TTTTF"},
                                                   {"x IN ('nan', '-inf')", "TFFFT"},
                                                   {"x = x", "TTTTT"}});
  }
  Check(X(arrow::float32(), "[0.1]"), {{"x = 1e-1", "F"},
                                       {"x > 0.1::DOUBLE", "T"},
                                       {"x IN (0.1, 5)", "T"},
                                       {"x IN (0.1, 5e0)", "F"},
                                       {"x BETWEEN 0e0 AND 0.1", "F"}});
}

TEST(Meaning, Strings) {
  const Cases cases = {
      {"x = ''", "TFFFFN"},
      {"x > 'ab'", "FFTTTN"},
      {"x IN ('ab', 'a%''b', 'c', 'd', 'e', 'f')", "FTFFFN"},
      {"x LIKE '%'", "TTTTTN"},
      {"x LIKE ''", "TFFFFN"},
      {"x LIKE 'a%'", "FTTTFN"},
      {"x LIKE 'a_b'", "FFTFFN"},
      {"x LIKE '_'", "FFFFTN"},
      {"x LIKE '%__b'", "FFTTFN"},
      {"x LIKE 'a%%b%b'", "FFFTFN"},
      {"x LIKE '%_%_%_%_%'", "FFFTFN"},
      {"x LIKE '%\\%'", "FFFTFN"},
      {"x LIKE '%é%%' ESCAPE 'é'", "FFFTFN"},
      {"x NOT LIKE '%é%'", "TTFTFN"},
      {"x LIKE NULL", "NNNNNN"},
  };
  const std::string json = R"(["", "ab", "aéb", "ab longer than a view, 5% \\ b", "é", null])";
  for (const auto& type : {arrow::utf8(), arrow::large_utf8(), arrow::utf8_view(),
                           arrow::dictionary(arrow::int32(), arrow::utf8())}) {
    Check(X(type, json), cases);
  }
  const auto wrapped =
      arrow::ExtensionType::WrapArray(arrow::extension::json(), Json(arrow::utf8(), json));
  Check(BatchOf({{"x", wrapped}}), cases);
  const std::string many(3000, 'a');
  std::string pattern;
  for (int i = 0; i < 100; ++i) pattern += "%a_";
  EXPECT_EQ(Outcomes("x LIKE '" + pattern + "%b'", X(arrow::utf8(), "[\"" + many + "\"]")), "F");
}

TEST(Meaning, BlobsAndUuids) {
  for (const auto& type : {arrow::binary(), arrow::large_binary(), arrow::binary_view(),
                           arrow::fixed_size_binary(2)}) {
    Check(X(type, R"(["a\u0000", "ab", "é", null])"),
          {{"x = 'a\\x00'", "TFFN"}, {"x > 'a'", "TTTN"}, {"x >= '\\x80'::BLOB", "FFTN"}});
  }
  const SharedArray bytes = Json(arrow::fixed_size_binary(16), R"(["0123456789abcdef", null])");
  Check(BatchOf({{"x", arrow::ExtensionType::WrapArray(arrow::extension::uuid(), bytes)}}),
        {{"x = '30313233-3435-3637-3839-616263646566'", "TN"},
         {"x < UUID '{ff313233343536373839616263646566}'", "TN"}});
}

TEST(Meaning, DatesAndTimes) {
  const Cases cases = {
      {"x = '2024-02-29'", "FTN"},
      {"x = DATE '2024/2/29'", "FTN"},
      {"x < TIMESTAMP '2024-02-29 00:00:00.000001'", "TTN"},
      {"x = '2024-02-29T00:00:00.000000001Z'", "FFN"},
      {"x > '1969-12-30 23:59:59.9999'", "TTN"},
      {"x = TIMESTAMPTZ '2024-02-29 05:30:00+05:30'", "FTN"},
      {"x = TIMESTAMP WITH TIME ZONE '2024-02-28 22:00 -02'", "FTN"},
      {"x = TIMESTAMP '2024-02-29 00:00:00+02'", "FTN"},
      {"x = CAST(TIMESTAMP '1969-12-31 23:00' AS DATE)", "TFN"},
      {"x BETWEEN '0044-03-15 (BC)' AND '294000-01-01'", "TTN"},
      {"x BETWEEN '-infinity' AND 'infinity'", "TTN"},
  };
  Check(X(arrow::date32(), "[-1, 19782, null]"), cases);
  Check(X(arrow::date64(), "[-86400000, 1709164800000, null]"), cases);
  for (const TimeUnit::type unit : TimeUnit::values()) {
    const std::string json = R"(["1969-12-31", "2024-02-29", null])";
    Check(X(arrow::timestamp(unit), json), cases);
    Check(X(arrow::timestamp(unit, "Asia/Tokyo"), json), {{"x = '2024-02-29 02:00+02'", "FTN"}});
  }
  Check(X(arrow::date32(), "[2147483647, 0]"), {{"x < 'infinity'", "FT"}});
  const Cases times = {{"x = '01:00'", "FT"}, {"x < TIME '00:00:00.5'", "TF"}};
  Check(X(arrow::time32(TimeUnit::SECOND), "[0, 3600]"), times);
  Check(X(arrow::time64(TimeUnit::NANO), "[0, 3600000000000]"), times);
  Check(X(arrow::duration(TimeUnit::MILLI), "[-1000, 5400000]"),
        {{"x = '1.5 hours'", "FT"},
         {"x = '1h 30 min'", "FT"},
         {"x = INTERVAL '01:30:00'", "FT"},
         {"x = -INTERVAL 1 SECOND", "TF"}});
}

TEST(Meaning, ThreeValuedLogic) {
  Check(BatchOf({{"a", Json(arrow::boolean(), "[true,true,true,false,false,false,null,null,null]")},
                 {"b", Json(arrow::boolean(), "[true,false,null,true,false,null,true,false,null]")},
                 {"n", Json(arrow::null(), "[null,null,null,null,null,null,null,null,null]")}}),
        {{"a AND b", "TFNFFFNFN"},
         {"a or b", "TTTTFNTNN"},
         {"NOT a AND b", "FFFTFNNFN"},
         {"a OR NOT a", "TTTTTTNNN"},
         {"a AND b AND NULL", "NFNFFFNFN"},
         {"a OR b OR TRUE", "TTTTTTTTT"},
         {"a = 'yes'", "TTTFFFNNN"},
         {"a IS NOT TRUE", "FFFTTTTTT"},
         {"(a OR b) IS FALSE", "FFFFTFFFF"},
         {"(a OR b) IS NULL", "FFFFFTFTT"},
         {"(a AND b) = (a OR b)", "TFNFTNNNN"},
         {"a IS DISTINCT FROM b", "FTTTFTTTF"},
         {"TRUE IN (a, b)", "TTTTFNTNN"},
         {"n = 'x' OR a", "TTTNNNNNN"},
         {"n IS NULL /* always */ -- so true", "TTTTTTTTT"}});
}

TEST(Meaning, BetweenColumns) {
  Check(BatchOf({{"i", Json(arrow::int64(), "[-1, 7, 16777217, null]")},
                 {"u", Json(arrow::uint64(), "[18446744073709551615, 7, 0, null]")},
                 {"m", Json(arrow::decimal128(38, 30),
                            Concat("[\"-1.", std::string(29, '0'), "1\", \"7.",
                                   std::string(30, '0'), "\", null, null]"))},
                 {"w", Json(arrow::decimal256(50, 1), R"(["-0.9", "7.0", "1.0", "1.0"])")},
                 {"f", Json(arrow::float32(), "[NaN, 7, 16777216, 1]")},
                 {"day", Json(arrow::date32(), "[0, 1, 2000000000, null]")},
                 {"ts", Json(arrow::timestamp(TimeUnit::NANO), "[1, 86400000000000, 0, 0]")},
                 {"s", Json(arrow::utf8(), R"(["a", "b", "é", null])")},
                 {"t", Json(arrow::binary_view(), R"(["b", "b", "z", null])")}}),
        {{"i < u", "TFFN"},
         {"i > m", "TFNN"},
         {"u > m", "TFNN"},
         {"i <= w", "TTFN"},
         {"f > w", "TFTF"},
         {"i = f", "FTTN"},
         {"day >= ts", "FTTN"},
         {"s < t", "TFFN"},
         {"7 BETWEEN i AND u", "TTFN"},
         {"i IN (u, -1)", "TTFN"}});
}

TEST(Meaning, BetweenLiterals) {
  const BatchPtr row = X(arrow::int8(), "[0]");
  for (const char* sql : {"1 = '1'",
                          "'10' > 9",
                          "'10' < '9'",
                          "-0.0 = 0",
                          "-2 < -1.5",
                          "0.05 < 0.5",
                          "'true'",
                          "7.5::INT = 8",
                          "6.5e0::INT = 6",
                          "'-99.5'::INT = -100",
                          "7.456::DECIMAL(5, 2) = 7.46",
                          "0.4::INT = 0",
                          "0.1::FLOAT <> 0.1::DOUBLE PRECISION",
                          "2::BOOL",
                          "NULL::INT IS NULL",
                          "(-128)::TINYINT = -128",
                          "'abc' LIKE 'a_c'",
                          "2 IN (1, 2)",
                          "(NULL IN []) IS NULL",
                          "DATE '2000-01-01' < '2000-01-02'",
                          "DATE '1600-03-01' > DATE '1600-02-29'",
                          "'2000-01-01 00:00:00.6'::TIMESTAMP_S = '2000-01-01 00:00:01'",
                          "TIMESTAMP '2000-01-01 00:00:00.0000009' = DATE '2000-01-01'"}) {
    EXPECT_EQ(Outcomes(sql, row), "T") << sql;
  }
}

TEST(Meaning, StructsAndLists) {
  const auto inner = arrow::struct_({arrow::field("x", arrow::int32())});
  Check(BatchOf({{"s", Json(inner, "[[1], [null], null]")},
                 {"s.x", Json(arrow::int32(), "[5, 1, 1]")},
                 {"list", Json(arrow::list(arrow::int32()), "[[], null, [null]]")}}),
        {{"S.X = 1", "TNN"},
         {"\"s.x\" = 1", "FTT"},
         {"s IS NULL", "FFT"},
         {"list IS NOT NULL", "TFT"}});
}

TEST(Meaning, Parameters) {
  const auto one = [](const auto& type, const char* json) { return Param{Json(type, json)}; };
  const auto list = [](const auto& type, const char* json) {
    return Param{Json(type, json), true};
  };
  Check(X(arrow::decimal128(9, 2), R"(["7.40", "2.00", null])"),
        {{"x = $double", "TFN"},
         {"x = $wide", "TFN"},
         {"x = $text", "TFN"},
         {"x = $null", "NNN"},
         {"x = $double::INT", "FFN"},
         {"x IN $ints", "FTN"},
         {"x IN ($ints)", "NTN"},
         {"x IN ($double, $none, 2)", "TTN"},
         {"x IN $none", "FFN"},
         {"x IN $codes", "FTN"}},
        {{"double", one(arrow::float64(), "[7.4]")},
         {"wide", one(arrow::decimal256(60, 3), R"(["7.400"])")},
         {"text", one(arrow::utf8_view(), R"(["7.4"])")},
         {"null", one(arrow::null(), "[null]")},
         {"ints", list(arrow::uint8(), "[2, null, 7]")},
         {"none", list(arrow::null(), "[]")},
         {"codes", list(arrow::dictionary(arrow::int8(), arrow::utf8()), R"(["2", "3", "2"])")}});
  Check(X(arrow::date32(), "[0, 1]"), {{"x >= $t", "FT"}},
        {{"t", one(arrow::timestamp(TimeUnit::NANO, "UTC"), "[1]")}});
}

TEST(Meaning, DictionaryStandsInForItsColumn) {
  const BoundFilter filter =
      Must(Bind({"x LIKE '%b' OR x IS NULL"}, *X(arrow::utf8(), "[]")->schema()));
  for (const auto& index : {arrow::int32(), arrow::uint8()}) {
    const SharedArray codes = Must(arrow::DictionaryArray::FromArrays(
        Json(index, "[0, 1, 2, null, 1]"),
        Json(arrow::utf8(), R"(["z", "a", "b", null])")->Slice(1)));
    EXPECT_EQ(Must(MatchRows(filter, *BatchOf({{"x", codes}}))), "01111");
    EXPECT_EQ(Must(MatchRows(filter, *BatchOf({{"x", codes->Slice(0, 2)}}))), "01");
  }
}

}  // namespace
}  // namespace skipstone::filter
