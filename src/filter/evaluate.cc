#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <vector>

#include "filter/arrow_filter.h"
#include "filter/bound_filter.h"
#include "filter/compare_kernel.h"
#include "filter/node.h"
#include "filter/range_kernel.h"
#include "filter/step_lookup.h"
#include "types/cell_reader.h"
#include "types/literal.h"

namespace skipstone::filter {
namespace {

using Columns = std::span<const std::shared_ptr<arrow::ArrayData>>;

constexpr OutcomeCodes kOneIfTrue = {{0, 0, 1}};
constexpr OutcomeCodes kOutcomeItself = {{0, 1, 2}};

// Runs `test` on a dictionary's entries in place of its rows, unless the rows are fewer.
template <typename Test>
void OncePerEntry(const arrow::ArrayData& array, uint8_t null_code, std::span<uint8_t> out,
                  const Test& test) {
  if (!array.dictionary || array.dictionary->length > std::ssize(out)) {
    test(array, out);
    return;
  }
  std::vector<uint8_t> entries(array.dictionary->length);
  if (!entries.empty()) test(*array.dictionary, std::span(entries));
  if (!entries.empty() && array.type->byte_width() == sizeof(uint32_t)) {
    // The index of a null row may be anything, so it is held within the dictionary.
    const auto* indices = array.GetValues<uint32_t>(1);
    const uint8_t* codes = entries.data();
    const size_t last = entries.size() - 1;
    for (size_t row = 0; row < out.size(); ++row)
      out[row] = codes[std::min<size_t>(indices[row], last)];
    if (array.MayHaveNulls())
      MarkBits(array.buffers[0]->data(), array.offset, false, null_code, out);
    return;
  }
  const types::CellReader reader(array);
  for (int64_t row = 0; row < std::ssize(out); ++row) {
    out[row] = reader.IsNull(row) ? null_code : entries[reader.Entry(row)];
  }
}

// Writes, for each row, the code of a node's outcome.
struct RowEvaluator {
  Status Run(const Node& node) const { return std::visit(*this, node.shape); }

  Status operator()(Outcome outcome) const {
    std::ranges::fill(out, codes[outcome]);
    return {};
  }

  Status operator()(const ValueTest& test) const {
    OncePerEntry(*columns[test.column.index], codes[test.on_null], out,
                 [&](const arrow::ArrayData& values, std::span<uint8_t> results) {
                   test.lookup->Run(values, codes, results);
                 });
    return {};
  }

  Status operator()(const LikeTest& like) const {
    OncePerEntry(
        *columns[like.column.index], codes[Outcome::kNull], out,
        [&](const arrow::ArrayData& values, std::span<uint8_t> results) {
          const types::CellReader reader(values);
          for (int64_t row = 0; row < std::ssize(results); ++row) {
            results[row] =
                codes[reader.IsNull(row) ? Outcome::kNull
                                         : OutcomeOf(like.pattern.Matches(reader.Bytes(row)))];
          }
        });
    return {};
  }

  Status operator()(const ColumnComparison& comparison) const {
    const ColumnComparison::Side& left = comparison.left;
    const ColumnComparison::Side& right = comparison.right;
    if (CompareIntegerColumns(comparison, *columns[left.column.index], *columns[right.column.index],
                              codes, out)) {
      return {};
    }
    const types::CellReader a(*columns[left.column.index]);
    const types::CellReader b(*columns[right.column.index]);
    const Relation relation = comparison.relation;
    const auto each_row = [&](const auto& order_of) {
      for (int64_t row = 0; row < std::ssize(out); ++row) {
        const bool a_null = a.IsNull(row);
        const bool b_null = b.IsNull(row);
        out[row] = codes[a_null || b_null ? relation.OnNull(a_null && b_null)
                                          : OutcomeOf(relation.Holds(order_of(row)))];
      }
    };
    if (comparison.as_literals) {
      each_row([&](int64_t row) {
        return types::CompareLiterals(types::Literal::FromCell(a, left.column.type, row),
                                      types::Literal::FromCell(b, right.column.type, row));
      });
    } else if (left.column.type.domain == types::Domain::kBytes) {
      each_row([&](int64_t row) { return a.Bytes(row) <=> b.Bytes(row); });
    } else {
      each_row([&](int64_t row) { return left.Convert(a.Key(row)) <=> right.Convert(b.Key(row)); });
    }
    return {};
  }

  Status operator()(const Junction& junction) const {
    const bool is_or = junction.table == kLogicalOr;
    const bool is_extreme = is_or || junction.table == kLogicalAnd;
    // Codes in the order of the outcomes can be merged as they are.
    const bool direct = is_extreme && std::ranges::is_sorted(codes.entries);
    const OutcomeCodes& inner = direct ? codes : kOutcomeItself;
    ARROW_RETURN_NOT_OK((RowEvaluator{columns, inner, out}.Run(junction.operands[0])));
    std::vector<uint8_t> other(out.size());
    for (const Node& operand : std::span(junction.operands).subspan(1)) {
      ARROW_RETURN_NOT_OK((RowEvaluator{columns, inner, other}.Run(operand)));
      if (is_extreme) {
        MergeCodes(other.data(), is_or, out);
        continue;
      }
      for (size_t row = 0; row < out.size(); ++row) {
        out[row] = kOutcomeItself[junction.table.entries[out[row]].entries[other[row]]];
      }
    }
    if (!direct) {
      for (uint8_t& code : out) code = codes.entries[code];
    }
    return {};
  }

  Status operator()(const Mapping& mapping) const {
    OutcomeCodes mapped{};
    for (const Outcome outcome : kOutcomes) mapped[outcome] = codes[mapping.map[outcome]];
    return RowEvaluator{columns, mapped, out}.Run(mapping.operand[0]);
  }

  Status operator()(const ArrowTest& test) const { return RunArrowTest(test, columns, codes, out); }

  Status operator()(Untranslated /*unused*/) const {
    return Error(ErrorKind::kOther, "a translation is only for pruning");
  }

  Columns columns;
  OutcomeCodes codes;
  std::span<uint8_t> out;
};

}  // namespace

Status Evaluate(const Conjunct& conjunct, Columns columns, std::span<uint8_t> out) {
  if (out.empty()) return {};
  return RowEvaluator{columns, kOneIfTrue, out}.Run(*conjunct.node);
}

}  // namespace skipstone::filter
