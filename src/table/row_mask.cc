#include "table/row_mask.h"

#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "index/zones.h"
#include "io/wire.h"

namespace skipstone::table {

std::string DeleteFile::Key(int64_t data_rows) const {
  std::string key = identity.Key('X', data_rows) + '\0' + data_path + '\0';
  for (const int64_t number : {part.offset, count}) {
    key.append(RawBytes(number));
  }
  return key;
}

KeyFile::KeyFile(io::FileIdentity file, int64_t written)
    : identity(std::move(file)),
      sequence(written),
      digest(index::BloomHash(std::string_view(identity.Key('X', sequence)))) {}

void WriteMask(const RowMask& mask, io::WireWriter& out) {
  out.Int(static_cast<int64_t>(mask.index()));
  if (const auto* listed = std::get_if<DeletedPositions>(&mask)) {
    out.Int(std::ssize(listed->positions));
    for (const int64_t position : listed->positions) out.Int(position);
  } else if (const auto* file = std::get_if<DeleteFile>(&mask)) {
    out.Identity(file->identity);
    out.Int(static_cast<int64_t>(file->encoding));
    out.Int(file->last_snapshot);
    out.Int(file->format != nullptr);
    if (file->format) file->format->Write(out);
    for (const int64_t number : {file->part.offset, file->part.length, file->count})
      out.Int(number);
    out.String(file->data_path);
  } else if (const auto* equal = std::get_if<EqualityDeletes>(&mask)) {
    equal->keys->Write(out);
    out.Int(std::ssize(equal->files));
    for (const auto& each : equal->files) {
      out.Identity(each->identity);
      out.Int(each->sequence);
    }
    equal->format->Write(out);
    out.String(equal->scope);
    out.Int(equal->sequence);
  } else {
    out.Int(std::get<SnapshotWindow>(mask).first);
    out.Int(std::get<SnapshotWindow>(mask).last);
  }
}

RowMask ReadMask(io::WireReader& in, format::ReadFormat read_format) {
  const int64_t kind = in.Int();
  if (kind == 1) {
    DeleteFile file{in.Identity(), static_cast<DeleteFile::Encoding>(in.Int()), in.Int()};
    if (in.Int() != 0) file.format = read_format(in);
    file.part = {in.Int(), in.Int()};
    file.count = in.Int();
    file.data_path = in.String();
    return file;
  }
  if (kind == 3) {
    EqualityDeletes equal = {TableSchema::Read(in)};
    for (int64_t left = in.Count(); left > 0; --left) {
      io::FileIdentity identity = in.Identity();
      equal.files.push_back(std::make_shared<KeyFile>(std::move(identity), in.Int()));
    }
    equal.format = read_format(in);
    equal.scope = in.String();
    equal.sequence = in.Int();
    return equal;
  }
  if (kind == 2) return SnapshotWindow{in.Int(), in.Int()};
  DeletedPositions listed = {std::vector<int64_t>(in.Count())};
  for (int64_t& position : listed.positions) position = in.Int();
  return listed;
}

}  // namespace skipstone::table
