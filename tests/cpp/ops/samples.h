// Values of every form, listed in their order, so that a rank is the oracle for any of them.
#pragma once

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/json/from_string.h>
#include <arrow/type.h>

#include <random>
#include <string>
#include <vector>

#include "check.h"
#include "expr/vector.h"
#include "ops/sink.h"

namespace skipstone::ops {

inline ArrayPtr Json(const TypePtr& type, const std::string& text) {
  return Must(arrow::json::ArrayFromJSONString(type, text))->data();
}

inline expr::Vector Flat(const TypePtr& type, const std::string& text) {
  return expr::Vector::Flat(Json(type, text));
}

// Each ascends strictly, and ends with a null.
inline std::vector<ArrayPtr> Ladders() {
  using namespace arrow;  // NOLINT
  const char* const floats = "[-Inf, -1.5, -0.0, 0.25, Inf, NaN, null]";
  const char* const texts =
      R"(["", "\u0000", "a", "a\u0000", "abcdefg", "abcdefg\u0000", "abcdefgh", "é", null])";
  const char* const lists = "[[], [-1], [-1, 5], [-1, null], [0], [null], null]";
  const char* const wide = R"(["-99999999999999999999.9", "-0.1", "0.0", "922337203685477580.8",
                               "1844674407370955161.6", null])";
  return {
      Json(null(), "[null]"),
      Json(boolean(), "[false, true, null]"),
      Json(int8(), "[-128, -1, 0, 127, null]"),
      Json(uint16(), "[0, 1, 65535, null]"),
      Json(date32(), "[-1, 0, 20000, null]"),
      Json(int64(), "[-9223372036854775808, -1, 0, 4294967296, 9223372036854775807, null]"),
      Json(uint64(), "[0, 9223372036854775807, 9223372036854775808, 18446744073709551615, null]"),
      Json(float32(), floats),
      Json(float64(), floats),
      Json(decimal128(9, 2), R"(["-1.25", "0.00", "9999999.99", null])"),
      Json(decimal128(38, 1), wide),
      Json(decimal256(60, 1), wide),
      Json(utf8(), texts),
      Json(large_binary(), texts),
      Json(utf8_view(), texts),
      Json(fixed_size_binary(2), R"(["a\u0000", "ab", "b ", null])"),
      Json(month_day_nano_interval(), "[[0, -1, 0], [0, 29, 5], [1, 0, 0], [0, 31, 0], null]"),
      Json(list(int32()), lists),
      Json(large_list(float64()), lists),
      Json(list_view(int8()), lists),
      Json(fixed_size_list(boolean(), 2), "[[false, true], [true, false], [true, null], null]"),
      Json(list(list(utf8())), R"([[], [[]], [[], []], [[""]], [["", "a"]], [["a"]], null])"),
      Json(map(utf8(), uint64()), R"([[], [["a", 1]], [["a", null]], [["b", 0]], null])"),
      Json(struct_({{"a", utf8()}, {"b", float64()}}),
           R"([["", 1], ["a", -0.0], ["a", NaN], ["a", null], [null, 0], null])"),
  };
}

inline std::vector<uint32_t> RandomRanks(const ArrayPtr& ladder, int rows, std::mt19937& random) {
  std::vector<uint32_t> ranks(rows);
  for (uint32_t& rank : ranks) rank = random() % ladder->length;
  return ranks;
}

inline expr::Vector Picked(const ArrayPtr& ladder, const std::vector<uint32_t>& ranks) {
  return expr::Vector::Selected(ladder, Must(expr::MakeSelection(ranks)));
}

// It tells the two zeros apart.
inline std::string Text(const expr::Vector& vector) {
  const auto array = arrow::MakeArray(Must(vector.Flatten()));
  Must(array->ValidateFull());
  std::string text = array->type()->ToString() + ":";
  for (int64_t i = 0; i < array->length(); ++i) {
    text += " " + (array->IsNull(i) ? "null" : array->Slice(i, 1)->ToString());
  }
  return text;
}

// Deals the rows to three sinks, in turns of flat and selected vectors, and gives their result.
template <typename Make>
Result<std::vector<expr::Vector>> Through(const Make& make,
                                          const std::vector<expr::Vector>& columns,
                                          Operation& operation) {
  std::vector<std::unique_ptr<Sink>> sinks(3);
  for (auto& sink : sinks) sink = make();
  constexpr int64_t kTurn = 170;
  for (int64_t turn = 0; turn * kTurn < columns[0].size(); ++turn) {
    const int64_t rows = std::min(kTurn, columns[0].size() - (turn * kTurn));
    std::vector<expr::Vector> some = columns;
    for (expr::Vector& column : some) {
      if (turn % 2 == 1) column = expr::Vector::Flat(Must(column.Flatten()));
      column = column.Slice(turn * kTurn, rows);
    }
    ARROW_RETURN_NOT_OK(sinks[turn % sinks.size()]->Consume(some, rows));
  }
  ARROW_ASSIGN_OR_RAISE(const auto sink, MergeAll(std::move(sinks), operation));
  ARROW_ASSIGN_OR_RAISE(const int64_t rows, sink->Finish());
  return sink->Read(0, rows);
}

}  // namespace skipstone::ops
