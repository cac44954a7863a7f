#include "table/row_mask.h"

#include "io/wire.h"

namespace skipstone::table {

void WriteMask(const RowMask& mask, io::WireWriter& out) {
  out.Int(static_cast<int64_t>(mask.index()));
  if (const auto* listed = std::get_if<DeletedPositions>(&mask)) {
    out.Int(std::ssize(listed->positions));
    for (const int64_t position : listed->positions) out.Int(position);
  } else if (const auto* file = std::get_if<DeleteFile>(&mask)) {
    out.Identity(file->identity);
    out.Int(static_cast<int64_t>(file->encoding));
    out.Int(file->last_snapshot);
    if (file->encoding == DeleteFile::Encoding::kRows) file->format->Write(out);
  } else {
    out.Int(std::get<SnapshotWindow>(mask).first);
    out.Int(std::get<SnapshotWindow>(mask).last);
  }
}

RowMask ReadMask(io::WireReader& in, format::ReadFormat read_format) {
  const int64_t kind = in.Int();
  if (kind == 1) {
    DeleteFile file{in.Identity(), static_cast<DeleteFile::Encoding>(in.Int()), in.Int()};
    if (file.encoding == DeleteFile::Encoding::kRows) file.format = read_format(in);
    return file;
  }
  if (kind == 2) return SnapshotWindow{in.Int(), in.Int()};
  DeletedPositions listed = {std::vector<int64_t>(in.Count())};
  for (int64_t& position : listed.positions) position = in.Int();
  return listed;
}

}  // namespace skipstone::table
