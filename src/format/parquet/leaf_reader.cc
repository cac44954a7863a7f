#include "format/parquet/leaf_reader.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/schema.h>

#include <algorithm>
#include <utility>

#include "filter/required_text.h"
#include "format/parquet/to_arrow.h"
#include "runtime/operation.h"

namespace skipstone::parquet {
namespace {

constexpr int kCodeBytes = sizeof(uint32_t);

}  // namespace

Result<std::unique_ptr<LeafReader>> LeafReader::Make(RowGroupInput& input, int leaf,
                                                     const ColumnChunk& chunk,
                                                     std::shared_ptr<arrow::DataType> type) {
  io::InputFile& file = input.ranges.file();
  const int64_t rows = input.footer.row_groups()[input.row_group].num_rows;
  std::shared_ptr<const OffsetIndex> index;
  if (input.reach != Reach::kAll && chunk.num_data_pages != 1) {
    ARROW_ASSIGN_OR_RAISE(index, ReadOffsetIndex(file, chunk, rows));
  }
  return std::make_unique<LeafReader>(input, leaf, std::move(type), chunk,
                                      ChunkPages(input.ranges, chunk, std::move(index)));
}

LeafReader::LeafReader(RowGroupInput& input, int leaf, std::shared_ptr<arrow::DataType> type,
                       const ColumnChunk& chunk, ChunkPages pages)
    : file_(input.ranges.file()),
      column_(input.footer.schema().descriptor(leaf)),
      type_(std::move(type)),
      chunk_(chunk),
      num_rows_(input.footer.row_groups()[input.row_group].num_rows),
      in_list_(column_.max_repetition_level() > 0),
      keeps_repetitions_(column_.max_repetition_level() > 1),
      reach_(input.reach),
      pages_(std::move(pages)),
      page_(column_, chunk.codec, input.footer.schema().faults().always_compresses_v2) {
  runtime::Cache& cache = file_.operation().runtime().cache;
  if (auto known = cache.Find<Dictionary>(file_.identity().Key('D', chunk_.key))) {
    pages_.SkipDictionary(known->end_offset);
    dictionary_ = std::move(known);
  }
}

Result<const Dictionary*> LeafReader::GetDictionary() {
  if (dictionary_) return dictionary_->get();
  int64_t end_offset = 0;
  ARROW_ASSIGN_OR_RAISE(auto page, pages_.ReadDictionary(end_offset));
  std::shared_ptr<Dictionary> dictionary;
  if (page) {
    ARROW_ASSIGN_OR_RAISE(dictionary,
                          DecodeDictionary(*std::move(page), chunk_.codec, column_, type_));
    dictionary->end_offset = end_offset;
    pages_.SkipDictionary(end_offset);
    KeepWarm(dictionary);
  }
  return dictionary_.emplace(std::move(dictionary)).get();
}

Result<ArrayPtr> LeafReader::DictionaryAs(const TypePtr& type) {
  ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, GetDictionary());
  if (dictionary->array && dictionary->array->type->Equals(type)) return dictionary->array;
  if (!converted_ || !converted_->type->Equals(type)) {
    ARROW_ASSIGN_OR_RAISE(converted_, ToArrow(dictionary->values, column_, type));
  }
  return converted_;
}

void LeafReader::KeepWarm(const std::shared_ptr<const Dictionary>& dictionary) const {
  const auto converted = dictionary->array ? dictionary->array->buffers.back() : nullptr;
  const bool shared = converted == dictionary->values.data_buffer() || !converted;
  const int64_t bytes = dictionary->values.memory_bytes() + (shared ? 0 : converted->size());
  runtime::Cache& cache = file_.operation().runtime().cache;

  // Keeping the large dictionaries of a whole scan takes fresh memory, which slows the scan and
  // pushes out footers. Most scans are never repeated, so the first one only leaves a mark.
  constexpr int64_t kLarge = 4 << 10;
  if (reach_ != Reach::kFew && bytes > kLarge) {
    std::string mark = file_.identity().Key('d', chunk_.key);
    if (!cache.Find<bool>(mark)) return cache.Insert(std::move(mark), std::make_shared<bool>(), 0);
  }
  cache.Insert(file_.identity().Key('D', chunk_.key), dictionary, bytes);
}

Result<int64_t> LeafReader::BytesPerRow() {
  int64_t per_value = std::max(type_->byte_width(), 1);
  if (PhysicalWidth(column_) == format::ValueBuffer::kVariableWidth) {
    // The stored size says nothing of how often a dictionary's long entries are used.
    ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, GetDictionary());
    per_value = kCodeBytes + (dictionary != nullptr ? dictionary->likely_bytes : 0);
  }
  const int64_t values_per_row = std::min(chunk_.num_values / num_rows_, int64_t{1} << 30);
  return std::max(per_value * values_per_row, chunk_.uncompressed_bytes / num_rows_);
}

template <typename Append>
Status LeafReader::ForEachPage(const Rows& rows, LeafEntries& out, const Append& append) {
  wanted_ = rows;
  const Status status = [&] {
    for (int64_t done = 0; done < rows.count;) {
      Rows here = rows.Slice(done, rows.count - done);
      if (here[0] >= end_row_) ARROW_RETURN_NOT_OK(Seek(here[0]));
      here.count = std::min(here.count, end_row_ - here[0]);
      here.count = here.CountBelow(end_row_);
      if (here.back() - here[0] + 1 == here.count) here = {here[0], here.count};
      ARROW_RETURN_NOT_OK(append(here.From(first_row_), done));
      done += here.count;
    }
    return Status::OK();
  }();
  // All threads share the counter, and would pass it to and fro for each small page.
  file_.operation().Count(runtime::Counter::kPagesRead, std::exchange(uncounted_pages_, 0));
  ARROW_RETURN_NOT_OK(status);
  return out.values.count() > 0 ? DecodeCodes(out) : Status::OK();
}

Result<LeafEntries> LeafReader::Read(const Rows& rows) {
  constexpr int64_t kMaxExpected = 4 << 20;
  const int64_t per_row = std::min(kMaxExpected, (chunk_.num_values + num_rows_ - 1) / num_rows_);
  const int64_t expected = in_list_ ? std::min(kMaxExpected, rows.count * per_row) : rows.count;
  LeafEntries out{.codes = format::ValueBuffer(kCodeBytes, expected),
                  .values = format::ValueBuffer(PhysicalWidth(column_), expected)};
  ARROW_RETURN_NOT_OK(ForEachPage(rows, out, [&](const Rows& in_page, int64_t /*index*/) {
    return in_list_ ? AppendLists(in_page, out) : AppendRows(in_page, out);
  }));
  return out;
}

Result<LeafEntries> LeafReader::ReadContaining(const Rows& rows, const Needle& needle,
                                               std::span<uint8_t> kept) {
  LeafEntries out{.codes = format::ValueBuffer(kCodeBytes, rows.count),
                  .values = format::ValueBuffer(format::ValueBuffer::kVariableWidth, 0)};
  ARROW_RETURN_NOT_OK(ForEachPage(rows, out, [&](const Rows& in_page, int64_t index) {
    ARROW_ASSIGN_OR_RAISE(const bool searches, CanSearch(needle));
    return searches ? AppendContaining(in_page, needle, &kept[index], out)
                    : AppendRows(in_page, out);
  }));
  return out;
}

// The codes of a complete dictionary are left to the caller, who tests each entry once.
Result<bool> LeafReader::CanSearch(const Needle& needle) {
  if (!page_.values().holds_codes()) return page_.values().is_plain();
  if (chunk_.only_dictionary_pages) return false;
  if (std::exchange(needle_, &needle) == &needle) return !candidates_.empty();
  candidates_.clear();
  ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, GetDictionary());
  if (dictionary == nullptr) return false;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr entries,
                        ToArrow(dictionary->values, column_, arrow::binary()));
  const auto hits = entries->length > 0 ? filter::RowsContaining(*entries, needle) : std::nullopt;
  if (!hits) return false;
  candidates_.resize(entries->length);
  for (const uint32_t entry : *hits) candidates_[entry] = 1;
  return true;
}

Status LeafReader::AppendCandidates(const Rows& positions, LeafEntries& out) {
  const int64_t before = out.codes.count();
  ARROW_RETURN_NOT_OK(AppendValues(positions, out));
  uint32_t* const codes = reinterpret_cast<uint32_t*>(out.codes.data()) + before;
  found_.resize(positions.count);
  int64_t count = 0;
  for (uint32_t i = 0; i < positions.count; ++i) {
    const uint32_t code = codes[i];
    codes[count] = code;
    found_[count] = i;
    count += candidates_[code];
  }
  found_.resize(count);
  out.codes.Commit(count - positions.count, (count - positions.count) * kCodeBytes);
  return Status::OK();
}

Status LeafReader::Seek(int64_t row) {
  const OffsetIndex* const index = pages_.index();
  if (index == nullptr) return WalkTo(row);
  const int64_t page = index->PageOf(row);
  ARROW_ASSIGN_OR_RAISE(StoredPage stored, pages_.ReadPage(page));
  end_row_ = index->first_rows[page];
  ARROW_RETURN_NOT_OK(OpenPage(std::move(stored)));
  if (end_row_ != index->end_row(page) || (in_list_ && page_.row_starts()[0] != 0)) {
    return Corrupt("page ", page, " does not hold the rows that the offset index says");
  }
  return Status::OK();
}

Status LeafReader::WalkTo(int64_t row) {
  while (row >= end_row_) {
    ARROW_ASSIGN_OR_RAISE(const PageHeader header, pages_.NextHeader());
    entries_walked_ += header.num_values;
    // Inside a list only the levels tell how many rows a page holds.
    if (!in_list_ && row >= entries_walked_) {
      end_row_ = entries_walked_;
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(StoredPage stored, pages_.ReadCurrent());
    const bool first = entries_walked_ == header.num_values;
    ARROW_RETURN_NOT_OK(OpenPage(std::move(stored)));
    if (first && in_list_ && page_.row_starts()[0] != 0) {
      return Corrupt("its first page starts inside a row");
    }
  }
  return Status::OK();
}

bool LeafReader::StopsEarly(int64_t entries) const {
  if (reach_ != Reach::kFew) return false;
  const auto rows =
      static_cast<int64_t>(static_cast<double>(entries) * static_cast<double>(num_rows_) /
                           static_cast<double>(chunk_.num_values));
  return wanted_.CountBelow(end_row_ + rows) == wanted_.CountBelow(end_row_ + (rows / 2));
}

Status LeafReader::OpenPage(StoredPage stored) {
  if (std::max(stored.header.num_values, entries_walked_) > chunk_.num_values) {
    return Corrupt("its pages hold more values than the footer says");
  }
  ++uncounted_pages_;
  const bool stops_early = StopsEarly(stored.header.num_values);
  ARROW_RETURN_NOT_OK(page_.Open(std::move(stored), stops_early));
  if (page_.values().needs_libparquet())
    file_.operation().Count(runtime::Counter::kFallbackDecodes);
  first_row_ = end_row_;
  end_row_ += in_list_ ? std::ssize(page_.row_starts()) - 1 : page_.num_entries();
  if (end_row_ > num_rows_) return Corrupt("its pages hold more rows than the footer says");
  return Status::OK();
}

Status LeafReader::AppendRows(const Rows& rows, LeafEntries& out) {
  if (rows.dense()) return AppendEntries(rows.base, rows.count, out);
  const std::span<const uint8_t> definitions = page_.definitions();
  const auto present = static_cast<uint8_t>(column_.max_definition_level());
  const int64_t before = std::exchange(out.count, out.count + rows.count);
  if (!definitions.empty() || !out.definitions.empty()) out.definitions.resize(out.count, present);
  if (definitions.empty()) return AppendValues(rows, out);

  positions_.resize(rows.count);
  int64_t found = 0;
  for (int64_t i = 0; i < rows.count; ++i) {
    const int64_t row = rows[i];
    out.definitions[before + i] = definitions[row];
    positions_[found] = static_cast<uint32_t>(page_.ValuesBefore(row));
    found += definitions[row] == present;
  }
  return AppendValues({0, found, positions_.data()}, out);
}

Status LeafReader::AppendContaining(const Rows& rows, const Needle& needle, uint8_t* kept,
                                    LeafEntries& out) {
  const std::span<const uint8_t> definitions = page_.definitions();
  const auto present = static_cast<uint8_t>(column_.max_definition_level());
  Rows positions = rows;
  if (!definitions.empty()) {
    positions_.resize(rows.count);
    positions = {0, 0, positions_.data()};
    for (int64_t i = 0; i < rows.count; ++i) {
      positions_[positions.count] = static_cast<uint32_t>(page_.ValuesBefore(rows[i]));
      positions.count += definitions[rows[i]] == present;
    }
  }
  std::fill_n(kept, rows.count, 0);
  if (positions.count == 0) return Status::OK();
  if (page_.values().holds_codes()) {
    ARROW_RETURN_NOT_OK(AppendCandidates(positions, out));
  } else {
    ARROW_RETURN_NOT_OK(DecodeCodes(out));
    ARROW_RETURN_NOT_OK(page_.values().AppendContaining(positions, needle, out.values, found_));
  }

  int64_t next = 0;    // Into `rows`.
  int64_t values = 0;  // Among the rows before it.
  for (const int64_t index : found_) {
    if (definitions.empty()) next = values = index + 1;
    while (values <= index) values += definitions[rows[next++]] == present;
    kept[next - 1] = 1;
  }
  out.count += std::ssize(found_);
  if (!out.definitions.empty()) out.definitions.resize(out.count, present);
  return Status::OK();
}

Status LeafReader::AppendLists(const Rows& rows, LeafEntries& out) {
  const std::vector<int32_t>& starts = page_.row_starts();
  // Neighbouring rows have neighbouring entries, and are taken in one step.
  for (int64_t first = 0, i = 0; i < rows.count; ++i) {
    const int64_t first_entry = starts[rows[first]];
    const int64_t entries = starts[rows[i] + 1] - first_entry;
    if (!keeps_repetitions_) out.row_ends.push_back(out.count + entries);
    if (i + 1 < rows.count && rows[i + 1] == rows[i] + 1) continue;
    ARROW_RETURN_NOT_OK(AppendEntries(first_entry, entries, out));
    first = i + 1;
  }
  const bool reached_last = first_row_ + rows.back() + 1 == end_row_;
  return reached_last && pages_.index() == nullptr ? FinishSplitRow(out) : Status::OK();
}

// Without an offset index, the last row of a page may go on in the pages after it.
Status LeafReader::FinishSplitRow(LeafEntries& out) {
  const int64_t next_row = end_row_;
  while (end_row_ == next_row && entries_walked_ < chunk_.num_values) {
    ARROW_ASSIGN_OR_RAISE(const PageHeader header, pages_.NextHeader());
    entries_walked_ += header.num_values;
    ARROW_ASSIGN_OR_RAISE(StoredPage stored, pages_.ReadCurrent());
    ARROW_RETURN_NOT_OK(OpenPage(std::move(stored)));
    ARROW_RETURN_NOT_OK(AppendEntries(0, page_.row_starts()[0], out));
    if (!keeps_repetitions_) out.row_ends.back() = out.count;
  }
  return Status::OK();
}

Status LeafReader::AppendEntries(int64_t first, int64_t count, LeafEntries& out) {
  const int64_t first_value = page_.ValuesBefore(first);
  const int64_t values = page_.ValuesBefore(first + count) - first_value;
  const int64_t before = std::exchange(out.count, out.count + count);
  if (values < count || !out.definitions.empty()) {
    out.definitions.resize(out.count, static_cast<uint8_t>(column_.max_definition_level()));
  }
  if (values < count) std::copy_n(&page_.definitions()[first], count, &out.definitions[before]);
  if (keeps_repetitions_) {
    const uint8_t* const levels = page_.repetitions() + first;
    out.repetitions.insert(out.repetitions.end(), levels, levels + count);
  }
  return AppendValues({first_value, values}, out);
}

Status LeafReader::AppendValues(const Rows& positions, LeafEntries& out) {
  if (positions.count == 0) return Status::OK();
  if (!page_.values().holds_codes()) {
    ARROW_RETURN_NOT_OK(DecodeCodes(out));
    return page_.values().Append(positions, out.values);
  }
  ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, GetDictionary());
  if (dictionary == nullptr) return Corrupt("a page needs a dictionary, and there is none");
  ARROW_RETURN_NOT_OK(out.codes.Reserve(positions.count, positions.count * kCodeBytes));
  auto* const codes = reinterpret_cast<uint32_t*>(out.codes.data()) + out.codes.count();
  ARROW_RETURN_NOT_OK(page_.values().ReadCodes(positions, dictionary->values.count(), codes));
  out.codes.Commit(positions.count, positions.count * kCodeBytes);
  return Status::OK();
}

Result<bool> LeafReader::DecodeConverted(LeafEntries& entries) {
  const int64_t count = entries.codes.count();
  if (count == 0 || !arrow::is_decimal(type_->id())) return false;
  ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, GetDictionary());
  if (!dictionary->array) return false;
  const auto* const codes = reinterpret_cast<const uint32_t*>(entries.codes.data());
  entries.values = format::ValueBuffer(type_->byte_width(), count);
  ARROW_RETURN_NOT_OK(
      entries.values.AppendFixed(dictionary->array->buffers[1]->data(), {0, count, codes}));
  entries.codes.Commit(-count, -count * kCodeBytes);
  return true;
}

Status LeafReader::DecodeCodes(LeafEntries& entries) {
  const int64_t count = entries.codes.count();
  if (count == 0) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, GetDictionary());
  const auto* const codes = reinterpret_cast<const uint32_t*>(entries.codes.data());
  ARROW_RETURN_NOT_OK(
      entries.values.AppendEntries(dictionary->values, {codes, static_cast<size_t>(count)}));
  entries.codes.Commit(-count, -count * kCodeBytes);
  return Status::OK();
}

}  // namespace skipstone::parquet
