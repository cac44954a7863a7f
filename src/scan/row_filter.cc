#include "scan/row_filter.h"

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>
#include <variant>

#include "filter/node.h"

namespace skipstone::scan {
namespace {

// The decoder gives a null row the code 0, so every code is in range.
void LookUp(const arrow::ArrayData& encoded, const uint8_t* by_code, uint8_t of_null,
            std::span<uint8_t> mask) {
  const auto* const codes = encoded.GetValues<uint32_t>(1);
#pragma GCC unroll 8
  for (size_t i = 0; i < mask.size(); ++i) mask[i] = by_code[codes[i]];
  if (!encoded.MayHaveNulls()) return;
  const uint8_t* const valid = encoded.buffers[0]->data();
  for (size_t i = 0; i < mask.size(); ++i) {
    mask[i] = arrow::bit_util::GetBit(valid, encoded.offset + i) ? mask[i] : of_null;
  }
}

}  // namespace

Result<RowFilter> RowFilter::Make(const plan::Query& query, GroupColumns& columns,
                                  std::span<const int> conjuncts, int64_t rows) {
  RowFilter filter(query, columns, rows);
  filter.uses_.resize(query.filter.columns.size());
  for (const int index : conjuncts) {
    Step& step = filter.steps_.emplace_back(Step{.conjunct = &query.filter.conjuncts[index]});
    for (const int column : step.conjunct->columns) {
      ARROW_ASSIGN_OR_RAISE(const int64_t bytes, columns.StoredBytes(column));
      step.bytes += static_cast<double>(bytes) / static_cast<double>(std::max<int64_t>(rows, 1));
      if (filter.uses_[column]++ == 0) filter.all_columns_.push_back(column);
    }
  }
  for (const int column : query.output) {
    if (column < std::ssize(filter.uses_)) ++filter.uses_[column];
  }
  filter.arguments_.resize(filter.uses_.size());
  filter.OrderSteps();
  return filter;
}

// First comes what drops the most rows for the least work. Reading is judged by the bytes, since a
// late step decompresses whole pages for few rows, and timing that would keep it late. One that can
// fail stays behind its guards.
void RowFilter::OrderSteps() {
  constexpr double kNanosecondsPerByte = 0.5;
  constexpr int64_t kRowsToTime = 4 << 10;
  if (steps_.size() < 2) return;
  std::ranges::stable_sort(steps_, {}, [](const Step& step) {
    if (step.conjunct->can_fail) return std::numeric_limits<double>::infinity();
    const auto tested = static_cast<double>(step.tested);
    const bool timed = step.tested >= kRowsToTime &&
                       !std::holds_alternative<filter::ValueTest>(step.conjunct->node->shape);
    const double cost = (step.bytes * kNanosecondsPerByte) +
                        (timed ? static_cast<double>(step.nanoseconds) / tested : 0);
    return cost * (tested + 2) / (tested - static_cast<double>(step.passed) + 1);
  });
}

Result<bool> RowFilter::TestDictionary(Step& step, const ArrayPtr& dictionary) {
  if (step.dictionary == dictionary) return !step.entry_failed;
  if (dictionary->length > rows_) return false;
  const int column = step.conjunct->columns[0];
  arguments_[column] = dictionary;
  step.by_code.resize(dictionary->length);
  Status tested = filter::Evaluate(*step.conjunct, arguments_, step.by_code);
  ARROW_ASSIGN_OR_RAISE(arguments_[column], types::MakeNulls(dictionary->type, 1));
  tested &= filter::Evaluate(*step.conjunct, arguments_, {&step.of_null, 1});
  if (!tested.ok() && KindOf(tested) != ErrorKind::kFilter) return tested;
  step.dictionary = dictionary;
  step.entry_failed = !tested.ok();
  return tested.ok();
}

Result<bool> RowFilter::DictionaryRulesOutAll() {
  for (Step& step : steps_) {
    if (step.conjunct->columns.size() != 1) continue;
    ARROW_ASSIGN_OR_RAISE(format::ColumnReader* const reader,
                          columns_->Reader(step.conjunct->columns[0]));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr dictionary, reader->CompleteDictionary());
    if (!dictionary) continue;
    ARROW_ASSIGN_OR_RAISE(const bool tested, TestDictionary(step, dictionary));
    if (tested && !step.of_null && std::ranges::count(step.by_code, 1) == 0) return true;
  }
  return false;
}

Status RowFilter::Test(Step& step, std::span<ArrayPtr> held) {
  const std::vector<int>& columns = step.conjunct->columns;
  for (const int column : columns) {
    const arrow::DataType& type = *query_->columns[column].type;
    if (!IsEncoded(*held[column], type)) continue;
    if (columns.size() == 1) {
      ARROW_ASSIGN_OR_RAISE(const bool tested, TestDictionary(step, held[column]->dictionary));
      if (tested) {
        LookUp(*held[column], step.by_code.data(), step.of_null, mask_);
        return Status::OK();
      }
    }
    // Evaluate() would test the whole dictionary, on every batch.
    if (held[column]->dictionary->length > std::ssize(mask_)) {
      ARROW_ASSIGN_OR_RAISE(held[column], Decoded(held[column], type));
    }
  }
  return filter::Evaluate(*step.conjunct, held.first(query_->filter.columns.size()), mask_);
}

Status RowFilter::Narrow(BatchRows& batch, std::span<ArrayPtr> held) {
  const Rows kept = batch.Keep(mask_);
  if (kept.count == std::ssize(mask_)) return Status::OK();
  std::erase_if(in_hand_, [&](int column) { return held[column] == nullptr; });
  for (const int column : in_hand_) {
    if (kept.count == 0) {
      held[column] = nullptr;
    } else {
      ARROW_ASSIGN_OR_RAISE(held[column], types::TakeRows(held[column], kept));
    }
  }
  return Status::OK();
}

Result<bool> RowFilter::Search(const Step& step, BatchRows& batch, std::span<ArrayPtr> held) {
  const auto& range = step.conjunct->range;
  if (!range && !step.conjunct->needle) return false;
  // A search pays if it drops most rows. It also goes through the values between them.
  const Rows rows = batch.rows();
  if ((range ? 64 : 2) * step.passed > step.tested || rows.back() - rows[0] >= 8 * rows.count) {
    return false;
  }
  const int column = step.conjunct->columns[0];
  ARROW_ASSIGN_OR_RAISE(format::ColumnReader* const reader, columns_->Reader(column));
  if (range && !reader->TestsRange(rows)) return false;
  mask_.assign(rows.count, 1);
  ARROW_ASSIGN_OR_RAISE(ArrayPtr found,
                        range ? reader->ReadBetween(rows, range->first, range->second, mask_)
                              : reader->ReadContaining(rows, *step.conjunct->needle, mask_));
  if (found->length < batch.rows().count) ARROW_RETURN_NOT_OK(Narrow(batch, held));
  if (found->length > 0) held[column] = std::move(found);
  return true;
}

Status RowFilter::Apply(BatchRows& batch, std::span<ArrayPtr> held) {
  std::vector<int> uses_left = uses_;
  std::vector<int> unread;
  in_hand_.clear();
  for (size_t index = 0; index < steps_.size() && batch.rows().count > 0; ++index) {
    Step& step = steps_[index];
    unread = step.conjunct->columns;
    std::erase_if(unread, [&](int column) { return held[column] != nullptr; });
    ARROW_RETURN_NOT_OK(columns_->Expect(unread, batch.rows()));
    const int64_t rows = batch.rows().count;
    ARROW_ASSIGN_OR_RAISE(const bool searched, unread.empty() ? false : Search(step, batch, held));
    if (!searched) {
      ARROW_RETURN_NOT_OK(
          columns_->Read(unread, batch.rows(), format::Form::kEncoded, false, held));
    }
    in_hand_.insert(in_hand_.end(), unread.begin(), unread.end());
    step.tested += rows;
    if (batch.rows().count == 0) break;

    mask_.resize(batch.rows().count);
    const auto start = std::chrono::steady_clock::now();
    ARROW_RETURN_NOT_OK(Test(step, held));
    step.nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    for (const int column : step.conjunct->columns) {
      if (--uses_left[column] == 0) held[column] = nullptr;
    }
    ARROW_RETURN_NOT_OK(Narrow(batch, held));
    step.passed += batch.rows().count;
  }
  untried_ = false;
  OrderSteps();
  return Status::OK();
}

}  // namespace skipstone::scan
