#include "table/file_digests.h"

#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "base/byte_cursor.h"
#include "index/index_place.h"
#include "index/zones.h"

namespace skipstone::table {
namespace {

// Leaves out what a file's description gains or loses while its rows stay the same.
void KeepLastingFacts(DataFile& file, bool is_listed) {
  file.footer_size = 0;
  file.held_columns = nullptr;
  if (is_listed) file.num_rows = file.live_rows = file.first_row_id = -1;
  for (RowMask& mask : file.masks) {
    // Later snapshots only add to what a delete file hides, so the count tells which entries count.
    auto* const deletes = std::get_if<DeleteFile>(&mask);
    if (deletes != nullptr && file.live_rows >= 0) deletes->last_snapshot = 0;
    if (auto* const equal = std::get_if<EqualityDeletes>(&mask)) equal->scope.clear();
  }
}

}  // namespace

Result<uint64_t> DigestOf(io::WireWriter& written) {
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, written.Finish());
  // The heading names the release, and the checksum at the end covers the heading.
  ByteCursor in(bytes);
  in.Bytes(in.Fixed<uint64_t>());
  return index::BloomHash(in.Bytes(in.left() - sizeof(int64_t)));
}

Result<std::vector<index::DescribedFile>> DescribeFiles(const TableState& table, bool with_spelling,
                                                        Operation& operation) {
  const index::IndexPlace place = table.index_place();
  const bool is_listed = table.schema()->is_listing();
  if (!is_listed) ARROW_RETURN_NOT_OK(table.LearnRowIds(table.num_files(), operation));
  std::vector<index::DescribedFile> described;
  for (int64_t i = 0; i < table.num_files(); ++i) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(DataFile file, table.File(i, operation));
    KeepLastingFacts(file, is_listed);
    io::WireWriter out("file", [&](const io::FileIdentity& each) { return place.Recorded(each); });
    file.Write(out);
    if (with_spelling) out.String(file.identity.path);
    // In a listing, row ids follow from the files before.
    if (is_listed && i > 0) out.Int(static_cast<int64_t>(described.back().digest));
    ARROW_ASSIGN_OR_RAISE(const uint64_t digest, DigestOf(out));
    described.push_back({file.identity.catalog_id, digest});
  }
  return described;
}

}  // namespace skipstone::table
