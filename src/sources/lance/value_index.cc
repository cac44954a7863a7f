#include "sources/lance/value_index.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <set>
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

// At least.
int64_t LiveRowsCovered(const ValueIndex& index, const Manifest& manifest) {
  int64_t rows = 0;
  for (const int64_t covered : index.fragments) {
    const FragmentEntry& fragment = manifest.fragments[covered];
    if (!fragment.deletions) rows += fragment.rows;
    if (fragment.deletions && fragment.deletions->rows > 0) {
      rows += fragment.rows - fragment.deletions->rows;
    }
  }
  return rows;
}

// Takes the fragments that hold any of an index's `rows` out of `unseen`.
Status CrossOff(std::vector<int64_t> rows, bool are_addresses, const FragmentList& list,
                std::set<int64_t>& unseen, Operation& operation) {
  if (are_addresses) {
    for (const int64_t address : rows) unseen.erase(list.manifest().FindFragment(address >> 32));
    return Status::OK();
  }
  std::ranges::sort(rows);
  for (auto next = unseen.begin(); next != unseen.end();) {
    ARROW_ASSIGN_OR_RAISE(const auto ids, list.RowIdsOf(*next, operation));
    next = ids->FindAll(rows).empty() ? std::next(next) : unseen.erase(next);
  }
  return Status::OK();
}

// A segment may claim fragments that its file lacks, and the file has no list of them. So this
// reads ever denser samples of its `entries` until it has met each, and drops those that it has
// not.
Status KeepDescribed(ValueIndex& index, int64_t entries, int64_t at_once, const FragmentList& list,
                     Operation& operation,
                     const std::function<Result<std::vector<int64_t>>(const Rows&)>& rows_of) {
  std::set<int64_t> unseen(index.fragments.begin(), index.fragments.end());
  for (int64_t step = std::max<int64_t>(entries / (2 * std::ssize(unseen)), 1); step > 0;
       step = step > 1 ? (step + 7) / 8 : 0) {
    for (int64_t next = 0; next < entries && !unseen.empty();) {
      std::vector<uint32_t> picks;
      for (; next < entries && std::ssize(picks) < at_once; next += step) {
        picks.push_back(static_cast<uint32_t>(next));
      }
      ARROW_ASSIGN_OR_RAISE(auto rows, rows_of({0, std::ssize(picks), picks.data()}));
      ARROW_RETURN_NOT_OK(
          CrossOff(std::move(rows), index.holds_addresses, list, unseen, operation));
    }
  }
  std::erase_if(index.fragments, [&](int64_t fragment) { return unseen.contains(fragment); });
  return Status::OK();
}

// Sorted values with their rows, in pages, and the first and last value of each page.
class BTree final : public ValueIndex {
 public:
  Status Open(const expr::ColumnPath& column, const FragmentList& list, Operation& operation) {
    constexpr int64_t kIdsAtOnce = 64 << 10;
    ARROW_ASSIGN_OR_RAISE(const IndexFile lookup,
                          IndexFile::Open(*segment, "page_lookup.lance", list, operation));
    if (lookup.Setting("range_partitioned").value_or("false") != "false") {
      return lookup.Damaged("it is partitioned by range, which is not supported");
    }
    ARROW_ASSIGN_OR_RAISE(data_, IndexFile::Open(*segment, "page_data.lance", list, operation));
    if (data_.num_rows() > UINT32_MAX) return data_.Damaged("it has 2^32 rows or more");
    ARROW_RETURN_NOT_OK(
        KeepDescribed(*this, data_.num_rows(), kIdsAtOnce, list, operation,
                      [&](const Rows& some) { return data_.ReadNumbers("ids", some, operation); }));
    if (data_.num_rows() < LiveRowsCovered(*this, list.manifest())) {
      return data_.Damaged("it lacks some of its fragments' rows");
    }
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
    for (int64_t page = 0; page < pages->size(); ++page) {
      uint8_t& facts = pages->facts[page];
      if (facts == prune::Evidence::kHasBounds) facts |= prune::Evidence::kNoNaNs;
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
  Status Open(const expr::ColumnPath& column, const FragmentList& list, Operation& operation) {
    constexpr int64_t kSetsAtOnce = 16;
    most_ = MostToFind(LiveRowsCovered(*this, list.manifest()), 8);
    ARROW_ASSIGN_OR_RAISE(file_,
                          IndexFile::Open(*segment, "bitmap_page_lookup.lance", list, operation));
    ARROW_ASSIGN_OR_RAISE(keys_, file_.Read("keys", column.type, {}, operation));
    return KeepDescribed(*this, keys_->length, kSetsAtOnce, list, operation,
                         [&](const Rows& keys) { return Sample(keys, operation); });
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
        const Status added = AddRows(cells.IsNull(i) ? "" : cells.Bytes(i), false, rows);
        if (added.IsCapacityError()) return std::nullopt;
        ARROW_RETURN_NOT_OK(InFile(file_.identity().path, added));
      }
    }
    return rows;
  }

 private:
  // Enough to tell which fragments have `keys`, but for sets of ids that are too large to decode.
  Result<std::vector<int64_t>> Sample(const Rows& keys, Operation& operation) const {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr sets,
                          file_.Read("bitmaps", arrow::binary(), keys, operation));
    const types::CellReader cells(*sets);
    std::vector<int64_t> sample;
    for (int64_t i = 0; i < keys.count; ++i) {
      std::vector<int64_t> rows;
      const Status added = AddRows(cells.IsNull(i) ? "" : cells.Bytes(i), holds_addresses, rows);
      if (!added.IsCapacityError()) ARROW_RETURN_NOT_OK(InFile(file_.identity().path, added));
      sample.insert(sample.end(), rows.begin(), rows.end());
    }
    return sample;
  }

  // A set has a Roaring bitmap of the low 32 bits for each value of the high ones.
  Status AddRows(std::string_view set, bool only_high_bits, std::vector<int64_t>& rows) const {
    ByteCursor in(set);
    for (auto left = in.Fixed<uint32_t>(); left > 0 && in.ok(); --left) {
      const uint64_t high = in.Fixed<uint32_t>();
      const std::string_view bitmap = in.Bytes(in.Fixed<uint32_t>());
      if (only_high_bits) {
        rows.push_back(static_cast<int64_t>(high << 32));
        continue;
      }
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
  if (segment.awaits_remap || types::DomainOf(*column.type) == types::Domain::kNone) return nullptr;
  ARROW_ASSIGN_OR_RAISE(std::vector<int64_t> claimed,
                        ClaimedFragments(segment, fragments, operation));
  if (claimed.empty()) return nullptr;
  const Manifest& manifest = fragments.manifest();
  const auto open = [&](auto index) -> Result<std::shared_ptr<const ValueIndex>> {
    index->segment = &segment;
    index->fragments = std::move(claimed);
    index->holds_addresses = !manifest.has_stable_row_ids || segment.version > 0;
    ARROW_RETURN_NOT_OK(index->Open(column, fragments, operation));
    if (index->fragments.empty()) return nullptr;
    return index;
  };
  return segment.kind == IndexKind::kBTree ? open(std::make_shared<BTree>())
                                           : open(std::make_shared<BitmapIndex>());
}

}  // namespace skipstone::lance
