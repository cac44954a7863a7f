// Decodes a file's pages with the tuned decoder, whole and then selectively. What it returns must
// be a sound array, and the two must agree.
#include <arrow/array/array_base.h>
#include <arrow/array/array_binary.h>
#include <arrow/array/util.h>
#include <arrow/compare.h>
#include <arrow/type.h>

#include <algorithm>

#include "../fuzz_file.h"
#include "base/needle.h"
#include "format/parquet/tuned_reader.h"

namespace skipstone::parquet {
namespace {

constexpr int64_t kMaxValues = 20'000;

Result<std::shared_ptr<arrow::Array>> Read(RowGroupInput input, const FileField& field,
                                           const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, MakeTunedReader(input, field));
  ARROW_RETURN_NOT_OK(reader->Expect(rows));
  input.Announce();
  ARROW_ASSIGN_OR_RAISE(const int64_t bytes, reader->BytesPerRow());
  if (bytes > (64 << 20) / rows.count) return Status::CapacityError("too large for one batch");
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr data, reader->Read(rows, Form::kPlain));
  auto array = arrow::MakeArray(data);
  if (array->length() != rows.count || !array->Validate().ok()) std::abort();
  return array;
}

// A search may leave out only rows that lack the text.
void CheckSearch(RowGroupInput input, const FileField& field, const arrow::StringArray& whole) {
  std::vector<uint8_t> kept(whole.length(), 1);
  const auto reader = MakeTunedReader(input, field).ValueOrDie();
  const auto found = reader->ReadContaining({0, whole.length()}, Needle("bc1"), kept).ValueOrDie();
  if (found->length != std::ranges::count(kept, 1)) std::abort();
  for (int64_t row = 0; row < whole.length(); ++row) {
    if (kept[row] == 0 && whole.GetView(row).find("bc1") != std::string_view::npos) std::abort();
  }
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

  // A damaged offset index may lead to other pages than a walk does, so this one is not compared.
  std::ignore = Read({file, footer, 0, Reach::kFew}, field, some);
  const auto part = Read({file, footer, 0, Reach::kAll}, field, some);
  ARROW_ASSIGN_OR_RAISE(const auto whole, Read({file, footer, 0, Reach::kAll}, field, {0, rows}));
  if (!part.ok()) std::abort();
  if (whole->type_id() == arrow::Type::STRING) {
    CheckSearch({file, footer, 0, Reach::kAll}, field,
                static_cast<const arrow::StringArray&>(*whole));
  }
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
