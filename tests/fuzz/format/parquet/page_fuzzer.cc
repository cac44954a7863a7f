// Decodes a file's pages with the tuned decoder, whole and then selectively. What it returns must
// be a sound array, and the two must agree.
#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compare.h>
#include <arrow/type.h>

#include "format/parquet/tuned_reader.h"
#include "fuzz_file.h"

namespace skipstone::parquet {
namespace {

constexpr int64_t kMaxValues = 20'000;

Result<std::shared_ptr<arrow::Array>> Read(const RowGroupInput& input, const FileField& field,
                                           const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, MakeTunedReader(input, field));
  std::vector<io::ByteRange> ranges;
  ARROW_RETURN_NOT_OK(reader->AddRanges(rows, ranges));
  input.ranges.Expect(std::move(ranges));
  ARROW_ASSIGN_OR_RAISE(const int64_t bytes, reader->BytesPerRow());
  if (bytes > (64 << 20) / rows.count) return Status::CapacityError("too large for one batch");
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr data, reader->Read(rows, Form::kPlain));
  auto array = arrow::MakeArray(data);
  if (array->length() != rows.count || !array->Validate().ok()) std::abort();
  return array;
}

Status Visit(io::InputFile& file, const Footer& footer, const FileField& field) {
  const int64_t rows = footer.row_groups()[0].num_rows;
  if (rows == 0 || rows > kMaxValues || !TunedReaderServes(footer.schema(), field)) {
    return Status::OK();
  }
  for (int leaf = field.first_leaf; leaf < field.end_leaf; ++leaf) {
    ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer.Chunk(0, leaf));
    if (chunk.num_values > kMaxValues) return Status::OK();
  }
  std::vector<uint32_t> offsets;
  for (uint32_t row = 0; row < rows; row += 1 + (row % 13)) offsets.push_back(row);
  const Rows some{0, std::ssize(offsets), offsets.data()};

  io::RangeReader ranges(file);
  // A damaged offset index may lead to other pages than a walk does, so this one is not compared.
  std::ignore = Read({footer, 0, ranges, Reach::kFew}, field, some);
  const auto part = Read({footer, 0, ranges, Reach::kAll}, field, some);
  ARROW_ASSIGN_OR_RAISE(const auto whole, Read({footer, 0, ranges, Reach::kAll}, field, {0, rows}));
  if (!part.ok()) std::abort();
  if (field.field->type()->id() == arrow::Type::DICTIONARY) return Status::OK();
  const auto same = arrow::EqualOptions::Defaults().nans_equal(true);
  for (int64_t i = 0; i < some.count; ++i) {
    if (!(*part)->RangeEquals(i, i + 1, some[i], whole, same)) std::abort();
  }
  return Status::OK();
}

}  // namespace
}  // namespace skipstone::parquet

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace skipstone;
  using namespace skipstone::parquet;
  Operation operation(FuzzContext());
  io::InputFile file(AsFile(data, size), operation);
  const auto footer = ReadFooter(file);
  if (!footer.ok() || (*footer)->row_groups().empty()) return 0;
  for (const FileField& field : (*footer)->schema().fields()) {
    std::ignore = Visit(file, **footer, field);
  }
  return 0;
}
