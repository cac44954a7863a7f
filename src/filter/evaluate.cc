#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <vector>

#include "filter/bound_filter.h"
#include "filter/compare_kernel.h"
#include "filter/node.h"
#include "filter/range_kernel.h"
#include "filter/required_text.h"
#include "filter/run_node.h"
#include "filter/step_lookup.h"
#include "types/arrays.h"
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
    ARROW_RETURN_NOT_OK(RunNode(junction.operands[0], columns, needed, inner, out));
    std::vector<uint8_t> other(out.size());
    std::vector<uint8_t> open;
    for (size_t i = 1; i < junction.operands.size(); ++i) {
      if (i + junction.guarded >= junction.operands.size()) {
        const uint8_t settled = inner[OutcomeOf(is_or)];
        open.resize(out.size());
        for (size_t row = 0; row < out.size(); ++row) {
          open[row] = out[row] != settled && (needed.empty() || needed[row] != 0) ? 1 : 0;
        }
      }
      ARROW_RETURN_NOT_OK(
          RunNode(junction.operands[i], columns, open.empty() ? needed : open, inner, other));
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
    return RunNode(mapping.operand[0], columns, needed, mapped, out);
  }

  Status operator()(const ExprTest& test) const {
    std::vector<ArrayPtr> inputs;
    inputs.reserve(test.inputs.size());
    for (const ExprTest::Input& input : test.inputs) inputs.push_back(columns[input.column.index]);
    if (test.preimage.empty()) {
      if (!needed.empty()) std::ranges::fill(out, codes[Outcome::kNull]);
      return RunExprTest(test, inputs, needed, codes, out);
    }
    // The function is computed only where it may fail.
    constexpr OutcomeCodes kOneIfFalse = {{1, 0, 0}};
    std::vector<uint8_t> doubtful(out.size());
    ARROW_RETURN_NOT_OK(Run(test.preimage[0]));
    ARROW_RETURN_NOT_OK(RunNode(test.preimage[1], columns, {}, kOneIfFalse, doubtful));
    if (std::ranges::find(doubtful, 1) == doubtful.end()) return {};
    for (size_t row = 0; row < needed.size(); ++row) doubtful[row] &= needed[row];
    return RunExprTest(test, inputs, doubtful, codes, out);
  }

  Columns columns;
  std::span<const uint8_t> needed;  // Empty, or 0 for the rows whose outcome does not matter.
  OutcomeCodes codes;
  std::span<uint8_t> out;
};

}  // namespace

Status RunNode(const Node& node, Columns columns, std::span<const uint8_t> needed,
               const OutcomeCodes& codes, std::span<uint8_t> out) {
  return RowEvaluator{columns, needed, codes, out}.Run(node);
}

Status Evaluate(const Conjunct& conjunct, Columns columns, std::span<uint8_t> out) {
  if (out.empty()) return {};
  const int column = conjunct.needle ? conjunct.columns[0] : -1;
  const auto rows = column < 0 ? std::nullopt : RowsContaining(*columns[column], *conjunct.needle);
  if (!rows || rows->size() == out.size())
    return RunNode(*conjunct.node, columns, {}, kOneIfTrue, out);

  std::ranges::fill(out, 0);
  if (rows->empty()) return {};
  std::vector<ArrayPtr> found(columns.size());
  ARROW_ASSIGN_OR_RAISE(found[column],
                        types::TakeRows(columns[column], {0, std::ssize(*rows), rows->data()}));
  std::vector<uint8_t> passed(rows->size());
  ARROW_RETURN_NOT_OK(RunNode(*conjunct.node, found, {}, kOneIfTrue, passed));
  for (size_t i = 0; i < passed.size(); ++i) out[(*rows)[i]] = passed[i];
  return {};
}

Status KeepMatches(const BoundFilter& filter, Columns columns, std::span<uint8_t> rows) {
  if (rows.empty()) return {};
  std::vector<uint8_t> passed(rows.size());
  for (const Conjunct& conjunct : filter.conjuncts) {
    ARROW_RETURN_NOT_OK(conjunct.can_fail
                            ? RunNode(*conjunct.node, columns, rows, kOneIfTrue, passed)
                            : Evaluate(conjunct, columns, passed));
    MergeCodes(passed.data(), false, rows);
  }
  return {};
}

}  // namespace skipstone::filter
