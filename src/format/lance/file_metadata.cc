#include "format/lance/file_metadata.h"

#include <algorithm>
#include <utility>

#include "base/byte_cursor.h"
#include "base/text.h"
#include "format/lance/size_limits.h"
#include "runtime/cached.h"

namespace skipstone::lance {
namespace {

constexpr int64_t kFooterBytes = 40;
constexpr int64_t kTableEntryBytes = 16;
constexpr int64_t kTailBytes = 8 << 10;
constexpr int64_t kRemoteTailBytes = 128 << 10;
// Metadata that the first read missed is read at once up to this size, and else column by column.
constexpr int64_t kMaxTailBytes = 256 << 10;

Result<std::string> ReadString(io::ByteRange range, io::InputFile& file) {
  ARROW_RETURN_NOT_OK(file.CheckRange(range));
  if (range.length > kMaxBufferBytes)
    return Corrupt("its metadata claims ", range.length, " bytes");
  std::string bytes(range.length, '\0');
  ARROW_RETURN_NOT_OK(file.ReadInto(range, reinterpret_cast<uint8_t*>(bytes.data())));
  return bytes;
}

Result<int> MinorVersion(int major, int minor) {
  if (major == 0 && minor == 3) return 0;
  if (major == 2 && minor <= 2) return minor;
  if (major == 0 && minor < 3) {
    return Corrupt("it is a legacy Lance file (version 0.", minor, "), which is not supported; ",
                   "rewrite the table with data_storage_version=\"stable\"");
  }
  return Corrupt("it is a Lance file of version ", major, ".", minor,
                 ", which is not supported; 2.0, 2.1 and 2.2 are");
}

Result<PageInfo> ParsePage(const Message& page, int minor_version, const io::InputFile& file) {
  PageInfo info{.num_rows = page.Number(3)};
  const std::vector<int64_t> offsets = page.Numbers(1);
  const std::vector<int64_t> sizes = page.Numbers(2);
  if (offsets.size() != sizes.size()) return Corrupt("the buffers of a page are corrupt");
  for (size_t i = 0; i < sizes.size(); ++i) {
    info.buffers.push_back({offsets[i], sizes[i]});
    ARROW_RETURN_NOT_OK(file.CheckRange(info.buffers.back()));
  }
  if (page.Child(4).Has(1)) return Unsupported("an encoding that is stored outside its page");
  const Message any = page.Child(4).Child(2).Child(1);
  if (!any.Text(1).ends_with(minor_version == 0 ? ".ArrayEncoding" : ".PageLayout")) {
    return Unsupported("the kind of page " + QuoteExcerpt(any.Text(1), '"'));
  }
  info.encoding = any.Text(2);
  if (minor_version == 0) info.num_items = any.Child(2).Child(4).Number(3);
  return info;
}

Status ParsePages(const Message& message, const io::InputFile& file, ColumnPages& column) {
  int64_t items = 0;
  for (const Message& page : message.Children(2)) {
    ARROW_ASSIGN_OR_RAISE(PageInfo info, ParsePage(page, column.minor_version, file));
    info.first_row = column.num_rows();
    info.first_item = items;
    if (info.num_rows < 0 || info.num_rows > kMaxColumnRows - info.first_row ||
        info.num_items < 0 || info.num_items > kMaxColumnRows - items) {
      return Corrupt("a page claims ", info.num_rows, " rows and ", info.num_items, " items");
    }
    items += info.num_items;
    if (info.num_rows > 0) column.pages.push_back(std::move(info));
  }
  return Status::OK();
}

}  // namespace

size_t ColumnPages::PageOf(int64_t row) const {
  return std::ranges::upper_bound(pages, row, {}, &PageInfo::first_row) - pages.begin() - 1;
}

Result<std::shared_ptr<const FileMetadata>> FileMetadata::Read(LanceFile& file) {
  return runtime::Cached<FileMetadata>(file.operation(), file.identity().Key('T'),
                                       [&]() -> Result<std::shared_ptr<const FileMetadata>> {
                                         auto metadata = std::make_shared<FileMetadata>();
                                         ARROW_RETURN_NOT_OK(metadata->ReadFooter(file));
                                         metadata->memory_bytes = std::ssize(metadata->tail_);
                                         file.Count(runtime::Counter::kFootersRead);
                                         return metadata;
                                       });
}

Result<std::shared_ptr<const ColumnPages>> FileMetadata::ReadColumn(LanceFile& file,
                                                                    int64_t index) {
  return runtime::Cached<ColumnPages>(file.operation(), file.identity().Key('C', index),
                                      [&]() -> Result<std::shared_ptr<const ColumnPages>> {
                                        ARROW_ASSIGN_OR_RAISE(const auto metadata, Read(file));
                                        return metadata->ParseColumn(index, file);
                                      });
}

Status FileMetadata::ReadFooter(io::InputFile& file) {
  const int64_t size = file.identity().size;
  const int64_t guess = std::min(size, file.remote() ? kRemoteTailBytes : kTailBytes);
  ARROW_ASSIGN_OR_RAISE(tail_, ReadString({size - guess, guess}, file));
  if (guess < 8 || !tail_.ends_with("LANC")) {
    return Corrupt("it does not end as a Lance file does; it may be truncated");
  }
  ARROW_ASSIGN_OR_RAISE(minor_version_, MinorVersion(Load<uint16_t>(&tail_[guess - 8]),
                                                     Load<uint16_t>(&tail_[guess - 6])));
  ByteCursor footer(std::string_view(tail_).substr(std::max<int64_t>(guess - kFooterBytes, 0)));
  const auto start = footer.Fixed<int64_t>();
  column_table_ = footer.Fixed<int64_t>();
  buffer_table_ = footer.Fixed<int64_t>();
  footer.Fixed<uint32_t>();
  num_columns_ = footer.Fixed<uint32_t>();
  if (guess < kFooterBytes || start < 0 || start > column_table_ || column_table_ > buffer_table_ ||
      buffer_table_ > size - kFooterBytes ||
      num_columns_ * kTableEntryBytes > buffer_table_ - column_table_) {
    return Corrupt("its footer is corrupt");
  }
  if (size - start <= guess) {
    tail_ = tail_.substr(guess - (size - start));
  } else if (size - start <= kMaxTailBytes) {
    ARROW_ASSIGN_OR_RAISE(const std::string rest, ReadString({start, size - start - guess}, file));
    tail_.insert(0, rest);
  }
  return Status::OK();
}

Result<std::string> FileMetadata::BytesAt(io::ByteRange range, io::InputFile& file) const {
  ARROW_RETURN_NOT_OK(file.CheckRange(range));
  const int64_t in_tail = range.offset - (file.identity().size - std::ssize(tail_));
  return in_tail >= 0 ? tail_.substr(in_tail, range.length) : ReadString(range, file);
}

Result<std::string> FileMetadata::Entry(int64_t table, int64_t index, io::InputFile& file) const {
  ARROW_ASSIGN_OR_RAISE(const std::string entry,
                        BytesAt({table + (index * kTableEntryBytes), kTableEntryBytes}, file));
  return BytesAt({Load<int64_t>(entry.data()), Load<int64_t>(&entry[8])}, file);
}

Result<std::shared_ptr<const ColumnPages>> FileMetadata::ParseColumn(int64_t index,
                                                                     io::InputFile& file) const {
  if (index < 0 || index >= num_columns_) {
    return Corrupt("it has ", num_columns_, " columns, and the table expects column ", index);
  }
  auto column = std::make_shared<ColumnPages>();
  column->index = static_cast<int>(index);
  column->minor_version = minor_version_;
  ARROW_ASSIGN_OR_RAISE(column->message, Entry(column_table_, index, file));
  ARROW_RETURN_NOT_OK(Message::Parse("its metadata", column->message, [&](const Message& message) {
    return ParsePages(message, file, *column);
  }));
  column->memory_bytes = std::ssize(column->message) + (128 * std::ssize(column->pages));
  return column;
}

Result<std::string> FileMetadata::Descriptor(io::InputFile& file) const {
  return Entry(buffer_table_, 0, file);
}

}  // namespace skipstone::lance
