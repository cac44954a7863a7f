#include "plan/read_task.h"

#include <algorithm>

#include "io/wire.h"

namespace skipstone::plan {

void Piece::Write(io::WireWriter& out) const {
  for (const int64_t number : {int64_t{first_group}, int64_t{num_groups}, int64_t{matched}, rows,
                               wanted, bytes, working_bytes, int64_t{ends_file}}) {
    out.Int(number);
  }
}

Piece Piece::Read(io::WireReader& in) {
  return {.first_group = static_cast<int>(in.Int()),
          .num_groups = static_cast<int>(in.Int()),
          .matched = in.Int() != 0,
          .rows = in.Int(),
          .wanted = in.Int(),
          .bytes = in.Int(),
          .working_bytes = in.Int(),
          .ends_file = in.Int() != 0};
}

std::optional<int64_t> ReadTask::exact_rows() const {
  int64_t rows = 0;
  for (const Piece& piece : pieces) {
    if (!piece.matched) return std::nullopt;
    rows += piece.wanted;
  }
  return rows;
}

int64_t ReadTask::working_bytes() const {
  int64_t most = 0;
  for (const Piece& piece : pieces) most = std::max(most, piece.working_bytes);
  return most;
}

void ReadTask::Write(io::WireWriter& out) const {
  out.Int(std::ssize(pieces));
  const table::DataFile* previous = nullptr;
  for (const Piece& piece : pieces) {
    out.Int(piece.file.get() != previous);
    if (piece.file.get() != previous) piece.file->Write(out);
    previous = piece.file.get();
    piece.Write(out);
  }
}

ReadTask ReadTask::Read(io::WireReader& in, format::ReadFormat read_format) {
  ReadTask task;
  auto file = std::make_shared<const table::DataFile>();
  for (int64_t left = in.Count(); left > 0; --left) {
    if (in.Int() != 0)
      file = std::make_shared<table::DataFile>(table::DataFile::Read(in, read_format));
    task.pieces.emplace_back(Piece::Read(in)).file = file;
    task.bytes += task.pieces.back().bytes;
  }
  return task;
}

}  // namespace skipstone::plan
