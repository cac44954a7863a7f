#include "sources/lance/row_ids.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "table/live_rows.h"

namespace skipstone::lance {

Result<std::shared_ptr<const prune::Evidence>> RowIds::Bounds() const {
  return bounds_.GetOrMake([&]() -> Result<std::shared_ptr<const prune::Evidence>> {
    const Manifest& manifest = fragments_.manifest();
    std::vector<IdBounds> parts;
    std::vector<int64_t> first_part = {0};
    for (int64_t index = 0; const FragmentEntry& fragment : manifest.fragments) {
      if (manifest.has_stable_row_ids && fragment.rows > 0) {
        const auto bounds = RowIdSequence::Bounds(fragment.row_ids);
        if (!bounds.ok()) return fragments_.InFragment(index, bounds.status());
        parts.insert(parts.end(), bounds->begin(), bounds->end());
        // Ids that are missing prove nothing. Whoever reads them gets the error.
        if (bounds->empty()) parts.push_back({0, INT64_MAX});
      } else {
        const int64_t first = fragment.id << 32;
        parts.push_back({first, first + std::max<int64_t>(fragment.rows - 1, 0)});
      }
      first_part.push_back(std::ssize(parts));
      ++index;
    }
    auto evidence = std::make_shared<prune::Evidence>(types::Domain::kInteger, parts.size());
    for (int64_t part = 0; part < evidence->size(); ++part) {
      evidence->facts[part] = prune::Evidence::kNoNulls;
      evidence->SetMin(part, types::Int128{parts[part].min});
      evidence->SetMax(part, types::Int128{parts[part].max});
    }
    if (evidence->size() > fragments_.size()) evidence->first_part = std::move(first_part);
    evidence->Summarize();
    return evidence;
  });
}

Result<std::shared_ptr<const prune::Evidence>> RowIds::FileEvidence(
    const filter::ColumnPath& column, std::span<const int64_t> /*undecided*/,
    Operation& operation) const {
  const auto meta = fragments_.schema()->meta_column(column.indices[0]);
  if (meta == table::MetaColumn::kFilename) {
    return names_.GetOrSet([&] {
      return table::FilenameEvidence(
          fragments_.size(), [&](int64_t index) { return fragments_.identity(index).path; });
    });
  }
  if (meta != table::MetaColumn::kRowId) return nullptr;
  ARROW_ASSIGN_OR_RAISE(auto bounds, Bounds());
  if (!fragments_.manifest().has_stable_row_ids) return bounds;
  // After updates the ids of fragments interleave, and bounds tell little.
  auto exact = std::make_shared<prune::Evidence>(*bounds);
  exact->may_contain = [this, &operation](int64_t fragment, const types::ValueView& value) {
    const auto ids = fragments_.RowIdsOf(fragment, operation);
    return !ids.ok() || (*ids)->repeats_an_id() ||
           (*ids)->Find(static_cast<int64_t>(std::get<types::Int128>(value))).has_value();
  };
  return exact;
}

Status RowIds::LocateIn(int64_t fragment, std::span<const int64_t> row_ids,
                        std::span<table::RowAddress> found, Operation& operation) const {
  const FragmentEntry& entry = fragments_.manifest().fragments[fragment];
  std::shared_ptr<const RowIdSequence> stable;
  if (fragments_.manifest().has_stable_row_ids) {
    ARROW_ASSIGN_OR_RAISE(stable, fragments_.RowIdsOf(fragment, operation));
    if (stable->repeats_an_id()) {
      return fragments_.InFragment(fragment, Corrupt("it gives one row id to two rows"));
    }
  }
  std::shared_ptr<const table::LiveSet> live;
  for (size_t i = 0; i < row_ids.size(); ++i) {
    const int64_t position =
        stable ? stable->Find(row_ids[i]).value_or(entry.rows) : row_ids[i] - (entry.id << 32);
    if (position >= entry.rows) continue;
    // The deleted copy of an updated row keeps its id.
    if (entry.deletions && !live) {
      ARROW_ASSIGN_OR_RAISE(const table::DataFile file, fragments_.File(fragment, operation));
      ARROW_ASSIGN_OR_RAISE(live, table::LiveRows(file, operation));
    }
    if (!live || live->Has(position)) found[i] = {fragment, position};
  }
  return Status::OK();
}

Result<std::vector<table::RowAddress>> RowIds::Locate(std::span<const int64_t> row_ids,
                                                      Operation& operation) const {
  // The ids that lie within each fragment's bounds.
  struct Search {
    int64_t fragment = 0;
    size_t first = 0;
    std::vector<table::RowAddress> found;
  };
  std::vector<Search> searches;
  const auto add = [&](int64_t fragment, auto first, auto end) {
    if (fragment < 0 || first == end) return;
    searches.push_back({fragment, static_cast<size_t>(first - row_ids.begin()),
                        std::vector<table::RowAddress>(end - first)});
  };
  std::vector<table::RowAddress> addresses(row_ids.size());
  // In rounds, so that the memory is bounded even if every fragment's bounds hold every id.
  const auto run = [&]() -> Status {
    ARROW_RETURN_NOT_OK(
        operation.ParallelFor(runtime::Pool::kIo, std::ssize(searches), 0, [&](int64_t i) {
          Search& search = searches[i];
          return LocateIn(search.fragment, row_ids.subspan(search.first, search.found.size()),
                          search.found, operation);
        }));
    for (const Search& search : std::exchange(searches, {})) {
      for (size_t i = search.first; const table::RowAddress& row : search.found) {
        table::RowAddress& address = addresses[i++];
        if (row.file < 0) continue;
        if (address.file >= 0) {
          return Error(ErrorKind::kRowId, fragments_.folder().root, " has two rows with the id ",
                       row_ids[i - 1]);
        }
        address = row;
      }
    }
    return Status::OK();
  };

  if (!fragments_.manifest().has_stable_row_ids) {
    for (auto first = row_ids.begin(); first != row_ids.end();) {
      const auto end = std::upper_bound(first, row_ids.end(), *first | int64_t{UINT32_MAX});
      add(fragments_.manifest().FindFragment(*first >> 32), first, end);
      first = end;
    }
  } else {
    constexpr size_t kSearchesPerRound = 64;
    ARROW_ASSIGN_OR_RAISE(const auto bounds, Bounds());
    for (int64_t fragment = 0; fragment < fragments_.size(); ++fragment) {
      auto first = row_ids.end();
      auto end = row_ids.begin();
      for (int64_t part = bounds->FirstPart(fragment); part < bounds->FirstPart(fragment + 1);
           ++part) {
        const auto from =
            std::lower_bound(row_ids.begin(), row_ids.end(), bounds->integers.min[part]);
        const auto to = std::upper_bound(from, row_ids.end(), bounds->integers.max[part]);
        if (from == to) continue;
        first = std::min(first, from);
        end = std::max(end, to);
      }
      if (first < end) add(fragment, first, end);
      if (searches.size() == kSearchesPerRound) ARROW_RETURN_NOT_OK(run());
    }
  }
  ARROW_RETURN_NOT_OK(run());
  return addresses;
}

}  // namespace skipstone::lance
