#include "sources/directory/listing_id.h"

#define XXH_INLINE_ALL
#include <arrow/util/string.h>
#include <arrow/vendored/xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <vector>

#include "base/parse_number.h"
#include "io/storage.h"

namespace skipstone::directory {
namespace {

int64_t SecondOf(const io::FileIdentity& file) { return file.change_time_ns / 1'000'000'000; }

struct SavedListing {
  int64_t files = 0;
  int64_t tagged_since = 0;
  std::vector<uint64_t> hashes;
};

// How many files each hash covers. It is mostly the last files that change, so those have a hash
// each, and then the steps double.
std::vector<int64_t> HashedCounts(int64_t files) {
  constexpr int64_t kSingleSteps = 8;
  std::vector<int64_t> counts;
  for (int64_t back = 0; back < files - 1; back += back < kSingleSteps ? 1 : back) {
    counts.push_back(files - back);
  }
  counts.push_back(1);
  return counts;
}

bool CountsWithTag(const io::FileIdentity& file, int64_t tagged_since) {
  return tagged_since > 0 && io::IsRemote(file.path) && SecondOf(file) >= tagged_since;
}

// Element i covers the first i files. An object has no inode, so its URI stands in.
std::vector<uint64_t> RunningHashes(std::span<const io::FileIdentity> files, int64_t tagged_since) {
  std::vector<uint64_t> hashes(1);
  hashes.reserve(files.size() + 1);
  for (const io::FileIdentity& file : files) {
    std::array<uint64_t, 4> numbers = {static_cast<uint64_t>(file.size),
                                       static_cast<uint64_t>(file.change_time_ns), file.inode};
    if (io::IsRemote(file.path)) {
      const std::string uri = io::UsualUri(file.path);
      if (!CountsWithTag(file, tagged_since)) numbers[2] = 0;
      numbers[3] = XXH3_64bits(uri.data(), uri.size());
    }
    hashes.push_back(XXH3_64bits_withSeed(numbers.data(), sizeof numbers, hashes.back()));
  }
  return hashes;
}

std::optional<SavedListing> ParseListingId(std::string_view text) {
  const auto parts = arrow::internal::SplitString(text, ':');
  if (parts.size() != 4 || parts[0] != "1") return std::nullopt;
  const auto files = ParseNumber<int32_t>(parts[1]);
  const auto tagged_since = ParseNumber<int64_t>(parts[2]);
  if (!files || *files < 1 || !tagged_since) return std::nullopt;
  SavedListing saved;
  saved.files = *files;
  saved.tagged_since = *tagged_since;
  for (const std::string_view hash : arrow::internal::SplitString(parts[3], ',')) {
    const auto number = ParseNumber<uint64_t>(hash, 16);
    if (!number) return std::nullopt;
    saved.hashes.push_back(*number);
  }
  if (saved.hashes.size() != HashedCounts(saved.files).size()) return std::nullopt;
  return saved;
}

// How many of the table's first files are proven to be the saved listing's.
Result<int64_t> CountUnchanged(const table::TableState& table, const SavedListing& saved,
                               Operation& operation) {
  std::vector<io::FileIdentity> files(std::min(saved.files, table.num_files()));
  std::vector<io::FileIdentity*> untagged;
  for (int64_t i = 0; i < std::ssize(files); ++i) {
    files[i] = table.identity(i);
    if (CountsWithTag(files[i], saved.tagged_since) && files[i].inode == 0) {
      untagged.push_back(&files[i]);
    }
  }
  ARROW_RETURN_NOT_OK(operation.ParallelFor(
      runtime::Pool::kIo, std::ssize(untagged), 0,
      [&](int64_t i) { return io::StorageFor(operation).Tag(*untagged[i]); }));
  const std::vector<uint64_t> now = RunningHashes(files, saved.tagged_since);
  for (size_t i = 0; const int64_t count : HashedCounts(saved.files)) {
    if (count < std::ssize(now) && now[count] == saved.hashes[i]) return count;
    ++i;
  }
  return 0;
}

}  // namespace

std::string ListingId(std::span<const io::FileIdentity> files) {
  int64_t tagged_since = 0;
  for (const io::FileIdentity& file : files) {
    if (file.inode == 0 || !io::IsRemote(file.path)) continue;
    const int64_t time = SecondOf(file);
    if (tagged_since == 0 || time < tagged_since) tagged_since = time;
  }
  const std::vector<uint64_t> hashes = RunningHashes(files, tagged_since);
  std::string id = "1:" + std::to_string(files.size()) + ":" + std::to_string(tagged_since);
  for (char mark = ':'; const int64_t count : HashedCounts(std::ssize(files))) {
    std::array<char, 16> digits{};
    id.push_back(mark);
    id.append(digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), hashes[count], 16).ptr);
    mark = ',';
  }
  return id;
}

Status CheckListing(const table::TableState& table, std::string_view listing_id,
                    std::span<const int64_t> row_ids, Operation& operation) {
  if (row_ids.empty() || listing_id == table.schema()->listing_id()) return Status::OK();
  if (!table.schema()->is_listing()) {
    return Error(
        ErrorKind::kRowId,
        "these row ids were saved from a directory or from another version of a table, and "
        "are positions that do not hold here; open that version, or scan for the ids again");
  }
  const std::optional<SavedListing> saved = ParseListingId(listing_id);
  if (!saved) {
    return Error(ErrorKind::kRowId,
                 "the listing id of these row ids is damaged, or from a later Skipstone");
  }
  ARROW_ASSIGN_OR_RAISE(const int64_t unchanged, CountUnchanged(table, *saved, operation));
  if (unchanged == saved->files) return Status::OK();
  if (unchanged > 0) {
    const int64_t last = std::ranges::max(row_ids);
    ARROW_ASSIGN_OR_RAISE(const auto found, table.Locate({&last, 1}, operation));
    if (found[0].file >= 0 && found[0].file < unchanged) return Status::OK();
  }
  return Error(ErrorKind::kRowId,
               "these row ids no longer hold: they were saved from another listing, and files "
               "have since been added, changed or removed; scan for the ids again");
}

}  // namespace skipstone::directory
