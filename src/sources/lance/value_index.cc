#include "sources/lance/value_index.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string>
#include <utility>

#include "base/byte_cursor.h"
#include "format/lance/entries.h"
#include "prune/judge.h"
#include "table/deletion_vector.h"
#include "types/cell_reader.h"

namespace skipstone::lance {
namespace {

// How many rows are worth finding, if one costs as much as reading `ratio` of all the `rows`.
int64_t MostToFind(int64_t rows, int64_t ratio) {
  return std::clamp<int64_t>(rows / ratio, 16 << 10, 1 << 20);
}

// The numbers in `rows` of the `values` that pass.
Result<std::vector<uint32_t>> Passing(const filter::Conjunct& conjunct, const ArrayPtr& values,
                                      const Rows& rows) {
  std::vector<ArrayPtr> columns(conjunct.columns[0] + 1);
  columns.back() = values;
  std::vector<uint8_t> mask(values->length);
  ARROW_RETURN_NOT_OK(filter::Evaluate(conjunct, columns, mask));
  std::vector<uint32_t> passing;
  for (int64_t i = 0; i < values->length; ++i) {
    if (mask[i] != 0) passing.push_back(static_cast<uint32_t>(rows[i]));
  }
  return passing;
}

// Sorted values with their rows, in pages, and the first and last value of each page.
class BTree final : public ValueIndex {
 public:
  Status Open(const expr::ColumnPath& column, int64_t live_rows, const FragmentList& list,
              Operation& operation) {
    ARROW_ASSIGN_OR_RAISE(const IndexFile lookup,
                          IndexFile::Open(*segment, "page_lookup.lance", list, operation));
    if (lookup.Setting("range_partitioned").value_or("false") != "false") {
      return lookup.Damaged("it is partitioned by range, which is not supported");
    }
    ARROW_ASSIGN_OR_RAISE(data_, IndexFile::Open(*segment, "page_data.lance", list, operation));
    if (data_.num_rows() < live_rows) return data_.Damaged("it lacks some of its fragments' rows");
    page_rows_ = std::strtoll(lookup.Setting("batch_size").value_or("4096").c_str(), nullptr, 10);
    ARROW_ASSIGN_OR_RAISE(const auto numbers, lookup.ReadNumbers("page_idx", {}, operation));
    bool in_order = page_rows_ > 0 && page_rows_ <= INT32_MAX &&
                    std::ssize(numbers) == (data_.num_rows() + page_rows_ - 1) / page_rows_;
    for (int64_t page = 0; page < std::ssize(numbers); ++page) in_order &= numbers[page] == page;
    if (!in_order) return lookup.Damaged("it does not list the pages of its data");

    ARROW_ASSIGN_OR_RAISE(firsts_, lookup.Read("min", column.type, {}, operation));
    ARROW_ASSIGN_OR_RAISE(lasts_, lookup.Read("max", column.type, {}, operation));
    ARROW_ASSIGN_OR_RAISE(const auto nulls, lookup.ReadNumbers("null_count", {}, operation));
    auto pages =
        std::make_shared<prune::Evidence>(types::DomainOf(*column.type), std::ssize(numbers));
    SetBounds(*firsts_, *lasts_, *pages);
    // NaNs lie at both ends of the order, and nulls before all. So only a page that starts and ends
    // with ordinary values is known to have no NaN.
    constexpr uint8_t kBounded = prune::Evidence::kHasMin | prune::Evidence::kHasMax;
    for (int64_t page = 0; page < pages->size(); ++page) {
      uint8_t& facts = pages->facts[page];
      if (facts == kBounded) facts |= prune::Evidence::kNoNaNs;
      if (nulls[page] == 0 && CountsAllNulls(column)) facts |= prune::Evidence::kNoNulls;
      if (nulls[page] == RowsOf(page).count) facts = prune::Evidence::kAllNull;
    }
    pages->Summarize();
    pages_ = std::move(pages);
    return Status::OK();
  }

  Found Find(const filter::Conjunct& conjunct, Operation& operation) const override {
    prune::FilterEvidence evidence(conjunct.columns[0] + 1);
    evidence.back() = {pages_};
    const auto verdicts = prune::Judge({&conjunct, 1}, evidence, pages_->size());
    std::vector<int64_t> pages;
    RowsBuilder candidates;
    for (int64_t page = 0; page < pages_->size(); ++page) {
      if (verdicts[page] == prune::Verdict::kNone) continue;
      const Rows rows = RowsOf(page);
      if (candidates.rows().count + rows.count > MostToFind(data_.num_rows(), 32))
        return std::nullopt;
      ARROW_RETURN_NOT_OK(candidates.Add(rows.base, rows.count));
      pages.push_back(page);
    }
    if (pages.empty()) return std::vector<int64_t>();
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values,
                          data_.Read("values", firsts_->type, candidates.rows(), operation));
    ARROW_RETURN_NOT_OK(CheckEnds(pages, values));
    ARROW_ASSIGN_OR_RAISE(const auto passing, Passing(conjunct, values, candidates.rows()));
    return data_.ReadNumbers("ids", Rows{0, std::ssize(passing), passing.data()}, operation);
  }

 private:
  Rows RowsOf(int64_t page) const {
    return {page * page_rows_, std::min(page_rows_, data_.num_rows() - (page * page_rows_))};
  }

  // An error unless `values`, which are those of `pages`, start and end as the lookup says.
  Status CheckEnds(std::span<const int64_t> pages, const ArrayPtr& values) const {
    const types::CellReader cells(*values);
    const auto same = [&](int64_t row, const ArrayPtr& ends, int64_t page) {
      const types::CellReader end(*ends);
      if (cells.IsNull(row) || end.IsNull(page)) return cells.IsNull(row) == end.IsNull(page);
      return pages_->domain == types::Domain::kBytes ? cells.Bytes(row) == end.Bytes(page)
                                                     : cells.Key(row) == end.Key(page);
    };
    int64_t row = 0;
    for (const int64_t page : pages) {
      const int64_t first = std::exchange(row, row + RowsOf(page).count);
      if (!same(first, firsts_, page) || !same(row - 1, lasts_, page)) {
        return data_.Damaged("its page ", page, " is not as its lookup says");
      }
    }
    return Status::OK();
  }

  IndexFile data_;
  int64_t page_rows_ = 0;
  ArrayPtr firsts_;
  ArrayPtr lasts_;
  std::shared_ptr<const prune::Evidence> pages_;
};

// Each distinct value, with a set of rows.
class BitmapIndex final : public ValueIndex {
 public:
  Status Open(const expr::ColumnPath& column, int64_t live_rows, const FragmentList& list,
              Operation& operation) {
    most_ = MostToFind(live_rows, 8);
    ARROW_ASSIGN_OR_RAISE(file_,
                          IndexFile::Open(*segment, "bitmap_page_lookup.lance", list, operation));
    return file_.Read("keys", column.type, {}, operation).Value(&keys_);
  }

  Found Find(const filter::Conjunct& conjunct, Operation& operation) const override {
    constexpr int64_t kKeysAtOnce = 64;
    ARROW_ASSIGN_OR_RAISE(const auto passing, Passing(conjunct, keys_, {0, keys_->length}));
    const Rows keys = {0, std::ssize(passing), passing.data()};
    if (keys.count > most_) return std::nullopt;
    std::vector<int64_t> rows;
    for (int64_t done = 0; done < keys.count; done += kKeysAtOnce) {
      const Rows some = keys.Slice(done, std::min(kKeysAtOnce, keys.count - done));
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr sets,
                            file_.Read("bitmaps", arrow::binary(), some, operation));
      const types::CellReader cells(*sets);
      for (int64_t i = 0; i < some.count; ++i) {
        const Status added = AddRows(cells.IsNull(i) ? "" : cells.Bytes(i), rows);
        if (added.IsCapacityError()) return std::nullopt;
        ARROW_RETURN_NOT_OK(InFile(file_.identity().path, added));
      }
    }
    return rows;
  }

 private:
  // A set has a Roaring bitmap of the low 32 bits for each value of the high ones.
  Status AddRows(std::string_view set, std::vector<int64_t>& rows) const {
    ByteCursor in(set);
    for (auto left = in.Fixed<uint32_t>(); left > 0 && in.ok(); --left) {
      const uint64_t high = in.Fixed<uint32_t>();
      const std::string_view bitmap = in.Bytes(in.Fixed<uint32_t>());
      if (in.ok() && bitmap.empty()) return Status::CapacityError("it names a whole fragment");
      ARROW_ASSIGN_OR_RAISE(
          const std::vector<int64_t> lows,
          table::DecodeRoaring(bitmap, int64_t{1} << 32, most_ - std::ssize(rows)));
      for (const int64_t low : lows) rows.push_back(static_cast<int64_t>(high << 32) | low);
    }
    return in.finished() ? Status::OK() : Corrupt("a set of rows is corrupt");
  }

  IndexFile file_;
  ArrayPtr keys_;
  int64_t most_ = 0;
};

}  // namespace

Result<std::shared_ptr<const ValueIndex>> ValueIndex::Load(const IndexSegment& segment,
                                                           const expr::ColumnPath& column,
                                                           const FragmentList& fragments,
                                                           Operation& operation) {
  // Only reading all of it would tell whether it has the rows of a fragment that it claims.
  if (segment.awaits_remap || types::DomainOf(*column.type) == types::Domain::kNone) return nullptr;
  ARROW_ASSIGN_OR_RAISE(std::vector<int64_t> claimed,
                        ClaimedFragments(segment, fragments, operation));
  if (claimed.empty()) return nullptr;
  const Manifest& manifest = fragments.manifest();
  int64_t live_rows = 0;  // At least.
  for (const int64_t index : claimed) {
    const FragmentEntry& fragment = manifest.fragments[index];
    if (!fragment.deletions) live_rows += fragment.rows;
    if (fragment.deletions && fragment.deletions->rows > 0) {
      live_rows += fragment.rows - fragment.deletions->rows;
    }
  }
  const auto open = [&](auto index) -> Result<std::shared_ptr<const ValueIndex>> {
    index->segment = &segment;
    index->fragments = std::move(claimed);
    index->holds_addresses = !manifest.has_stable_row_ids || segment.version > 0;
    ARROW_RETURN_NOT_OK(index->Open(column, live_rows, fragments, operation));
    return index;
  };
  return segment.kind == IndexKind::kBTree ? open(std::make_shared<BTree>())
                                           : open(std::make_shared<BitmapIndex>());
}

}  // namespace skipstone::lance
