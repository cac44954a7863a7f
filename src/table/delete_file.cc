#include "table/delete_file.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "format/parquet/footer.h"
#include "format/parquet/read_integers.h"
#include "table/puffin.h"

namespace skipstone::table {
namespace {

// The columns are the data file's path, the position, and maybe the deleting snapshot.
Result<DeleteEntries> ReadParquet(io::InputFile& input, int64_t data_rows) {
  ARROW_ASSIGN_OR_RAISE(const auto footer, parquet::ReadFooter(input));
  const std::vector<parquet::FileField>& fields = footer->schema().fields();
  if (fields.size() < 2) return Corrupt("this delete file has no column of positions");
  if (footer->num_rows() > data_rows) {
    return Corrupt("it deletes ", footer->num_rows(), " rows of a file that has ", data_rows);
  }
  DeleteEntries entries;
  ARROW_ASSIGN_OR_RAISE(entries.positions, parquet::ReadIntegers(input, *footer, fields[1]));
  if (fields.size() > 2 && fields[2].field->name() == "_ducklake_internal_snapshot_id") {
    ARROW_ASSIGN_OR_RAISE(entries.snapshots, parquet::ReadIntegers(input, *footer, fields[2]));
  }
  if (std::ranges::adjacent_find(entries.positions, std::greater_equal()) !=
      entries.positions.end()) {
    return Corrupt("the positions in this delete file do not ascend");
  }
  return entries;
}

Result<DeleteEntries> ReadVector(io::InputFile& input, int64_t data_rows) {
  ARROW_ASSIGN_OR_RAISE(const auto bytes, input.Read({0, input.identity().size}));
  return DecodePuffin(std::string_view(*bytes), data_rows);
}

}  // namespace

Result<std::shared_ptr<const DeleteEntries>> ReadDeleteFile(const DeleteFile& file,
                                                            int64_t data_rows,
                                                            Operation& operation) {
  runtime::Cache& cache = operation.runtime().cache;
  std::string key = file.identity.Key('X', data_rows);
  if (auto known = cache.Find<DeleteEntries>(key)) return known;

  const std::string& path = file.identity.path;
  io::InputFile input(file.identity, operation, runtime::Counter::kDeleteFilesOpened);
  ARROW_ASSIGN_OR_RAISE(DeleteEntries read,
                        InFile(path, file.is_deletion_vector ? ReadVector(input, data_rows)
                                                             : ReadParquet(input, data_rows)));
  const std::vector<int64_t>& positions = read.positions;
  if (!positions.empty() && (positions.front() < 0 || positions.back() >= data_rows)) {
    return Corrupt(path, ": it deletes a row that its data file, of ", data_rows, " rows, lacks");
  }
  const auto bytes =
      static_cast<int64_t>(sizeof(int64_t) * (positions.size() + read.snapshots.size()));
  auto entries = std::make_shared<DeleteEntries>(std::move(read));
  cache.Insert(std::move(key), entries, bytes);
  return entries;
}

}  // namespace skipstone::table
