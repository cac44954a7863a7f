#include "format/lance/stored_column.h"

#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "format/lance/size_limits.h"
#include "runtime/cached.h"

namespace skipstone::lance {
namespace {

enum PageLayout : uint8_t { kMiniBlock = 1, kConstantPage = 2, kFullZip = 3, kBlob = 4 };

OpenedPage OpenPage(const Message& encoding, int minor_version, const PageInfo& info,
                    const Leaf& leaf, Workspace& work) {
  if (minor_version == 0) return OpenArrayPage(encoding, info, leaf, work);
  const int layout = encoding.Choice();
  if (layout == kMiniBlock) return OpenMiniBlock(encoding.Child(layout), info, leaf, work);
  if (layout == kConstantPage) return OpenConstant(encoding.Child(layout), info, leaf, work);
  if (layout == kFullZip) return OpenFullZip(encoding.Child(layout), info, leaf);
  return Unsupported(layout == kBlob ? "a blob page" : Concat("page layout number ", layout));
}

}  // namespace

Status StoredColumn::Seek(int64_t row) {
  if (page_ && row >= info_->first_row && row < info_->end_row()) return Status::OK();
  const ColumnPages& column = *place_.column;
  if (row >= column.num_rows()) return Corrupt("its pages end before its rows do");
  const size_t number = column.PageOf(row);
  page_ = nullptr;
  info_ = &column.pages[number];
  std::string key = place_.file->identity().Key('P', (int64_t{column.index} << 32) + number);
  key.append(1, '\0').append(leaf_.signature);
  return runtime::Cached<Page>(
             place_.file->operation(), std::move(key),
             [&] {
               return Message::Parse(
                   "the encoding of a page", info_->encoding, [&](const Message& encoding) {
                     return OpenPage(encoding, column.minor_version, *info_, leaf_, work_);
                   });
             })
      .Value(&page_);
}

Status StoredColumn::ReadPages(const Rows& rows, Entries& out, std::optional<Sieve> sieve) {
  for (Rows rest = rows; rest.count > 0;) {
    ARROW_RETURN_NOT_OK(Seek(rest[0]));
    if (std::exchange(counted_, info_) != info_) {
      place_.file->Count(runtime::Counter::kPagesRead);
    }
    const int64_t here = rest.CountBelow(info_->end_row());
    const Rows own = rest.Slice(0, here).From(info_->first_row);
    ARROW_RETURN_NOT_OK(sieve ? page_->Sift(own, *sieve, work_, out)
                              : page_->Read(own, work_, out));
    if (sieve) sieve->kept += here;
    rest = rest.Slice(here, rest.count - here);
  }
  return Status::OK();
}

Status StoredColumn::Read(const Rows& rows, Entries& out, std::optional<Sieve> sieve) {
  return InFile(place_.file->identity().path, ReadPages(rows, out, sieve));
}

Result<int64_t> StoredColumn::MeasurePage() {
  if (!page_->hides_size) return page_->row_bytes;
  const int64_t sample = std::min<int64_t>(info_->num_rows, 8);
  Entries entries(leaf_, 0);
  ARROW_RETURN_NOT_OK(page_->Read({0, sample}, work_, entries));
  ARROW_ASSIGN_OR_RAISE(const format::ValueBuffer* const items, entries.Items());
  return std::max(items->bytes() / sample, 4 * page_->row_bytes);
}

Result<int64_t> StoredColumn::BytesPerRow(const Rows& rows) {
  if (leaf_.item_bits != Leaf::kVariableBits &&
      (leaf_.num_lists() == 0 || place_.column->minor_version == 0)) {
    return leaf_.item_width() * leaf_.items_per_value;
  }
  int64_t most = 0;
  for (int64_t row = rows.base; row < rows.base + rows.count; row = info_->end_row()) {
    const std::string& path = place_.file->identity().path;
    ARROW_RETURN_NOT_OK(InFile(path, Seek(row)));
    ARROW_ASSIGN_OR_RAISE(const int64_t bytes, InFile(path, MeasurePage()));
    most = std::max(most, bytes);
  }
  return std::min(most, kMaxBufferBytes);
}

Result<ArrayPtr> StoredColumn::CompleteDictionary(const Rows& rows) {
  if (leaf_.categorical) return nullptr;
  ARROW_RETURN_NOT_OK(InFile(place_.file->identity().path, Seek(rows.base)));
  return page_->dictionary && rows.back() < info_->end_row() ? page_->dictionary->array : nullptr;
}

Result<std::optional<format::PageEvidence>> StoredColumn::PackedBounds(const Rows& rows) {
  if (place_.column->minor_version == 0 || leaf_.item_bits < 8 || leaf_.item_bits > 64 ||
      types::DomainOf(*leaf_.item_type) != types::Domain::kInteger) {
    return std::nullopt;
  }
  format::PageEvidence zones;
  std::vector<int> widths;
  for (int64_t row = rows.base; row < rows.base + rows.count;) {
    ARROW_RETURN_NOT_OK(InFile(place_.file->identity().path, Seek(row)));
    const int64_t end = std::min(info_->end_row(), rows.base + rows.count);
    page_->VisitPackedBits(Rows{row, end - row}.From(info_->first_row),
                           [&](int64_t first, int bits) {
                             if (!widths.empty() && widths.back() == bits) return;
                             zones.first_rows.push_back(info_->first_row + first - rows.base);
                             widths.push_back(bits);
                           });
    row = end;
  }
  if (std::ranges::min(widths) >= leaf_.item_bits) return std::nullopt;
  const auto evidence = std::make_shared<prune::Evidence>(types::Domain::kInteger, widths.size());
  for (int64_t zone = 0; zone < evidence->size(); ++zone) {
    if (widths[zone] >= leaf_.item_bits) continue;
    evidence->SetMin(zone, types::Int128{0});
    evidence->SetMax(zone, (types::Int128{1} << widths[zone]) - 1);
  }
  zones.evidence = evidence;
  return zones;
}

format::ColumnCost CostOf(const ColumnPages& column, double from, double to) {
  // The least that is read for a row is a mini-block's chunk, or else as good as the row alone.
  constexpr double kChunkBytes = 4 << 10;
  constexpr int64_t kWorkingBytes = 256 << 10;
  const double first = from * static_cast<double>(column.num_rows());
  const double end = to * static_cast<double>(column.num_rows());
  double bytes = 0;
  double pieces = 0;
  for (size_t i = first < end ? column.PageOf(static_cast<int64_t>(first)) : column.pages.size();
       i < column.pages.size() && static_cast<double>(column.pages[i].first_row) < end; ++i) {
    const PageInfo& page = column.pages[i];
    const double rows = std::min(end, static_cast<double>(page.end_row())) -
                        std::max(first, static_cast<double>(page.first_row));
    const double here =
        static_cast<double>(page.StoredBytes()) * rows / static_cast<double>(page.num_rows);
    bytes += here;
    pieces += std::min(rows, std::max(here / kChunkBytes, rows / 1024));
  }
  return {.bytes = std::llround(bytes),
          .pages = std::llround(std::ceil(pieces)),
          .working_bytes = std::min<int64_t>(std::llround(bytes), kWorkingBytes)};
}

}  // namespace skipstone::lance
