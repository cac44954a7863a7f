// Decodes a Lance file, whole and then selectively. What it returns must be a sound array.
#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include <cstdlib>
#include <string>
#include <tuple>
#include <vector>

#include "../fuzz_file.h"
#include "format/lance/fragment.h"

namespace skipstone::lance {
namespace {

constexpr int64_t kMostRows = 20'000;

Status Read(const format::FileReader& file, const format::FileField& field, const Rows& rows,
            format::Form form) {
  const auto input = file.OpenGroup(0, format::Reach::kAll, Decoder());
  ARROW_ASSIGN_OR_RAISE(const auto reader, input->MakeReader(field));
  ARROW_ASSIGN_OR_RAISE(const int64_t bytes, reader->BytesPerRow());
  if (bytes > (64 << 20) / rows.count) return Status::CapacityError("too large for one batch");
  ARROW_RETURN_NOT_OK(reader->CompleteDictionary());
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr data, reader->Read(rows, form));
  const auto array = arrow::MakeArray(data);
  if (array->length() != rows.count || !array->Validate().ok()) std::abort();
  // Damage may leave text that is not UTF-8 or a time out of range, but no offset or index that
  // leads astray.
  const std::string fault = array->ValidateFull().message();
  if (fault.find("ffset") != std::string::npos ||
      fault.find("out of bounds") != std::string::npos) {
    std::abort();
  }
  return Status::OK();
}

Status Visit(const io::FileIdentity& identity, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto fragment, Fragment::OfFile(identity, std::nullopt, operation));
  if (fragment->num_rows() == 0 || fragment->num_rows() > kMostRows) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto file, fragment->Open(identity, {}, operation));
  const int64_t rows = file->groups()[0].num_rows;
  std::vector<uint32_t> offsets;
  for (uint32_t row = 0; row < rows; row += 1 + (row % 13)) offsets.push_back(row);
  for (const format::FileField& field : file->schema()->fields()) {
    std::ignore = file->Cost(field, 0);
    std::ignore = file->ReadPageEvidence(field, 0);
    std::ignore =
        Read(*file, field, {0, std::ssize(offsets), offsets.data()}, format::Form::kPlain);
    std::ignore = Read(*file, field, {0, rows}, format::Form::kEncoded);
    std::ignore = Read(*file, field, {0, rows}, format::Form::kEncoded);
    std::ignore = file->RecalledEvidence(field);
  }
  return Status::OK();
}

}  // namespace
}  // namespace skipstone::lance

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  skipstone::Operation operation(skipstone::FuzzContext());
  std::ignore = skipstone::lance::Visit(skipstone::AsFile(data, size), operation);
  return 0;
}
