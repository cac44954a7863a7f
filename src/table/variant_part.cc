#include "table/variant_part.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "format/variant.h"
#include "format/variant_encoding.h"
#include "format/variant_json.h"
#include "types/array_writer.h"
#include "types/cell_reader.h"
#include "types/json_text.h"

namespace skipstone::table {
namespace {

using format::FileField;
using prune::Evidence;

// Null unless `parent` is a struct with such a field.
const FileField* FieldNamed(const FileField* parent, std::string_view name) {
  if (parent == nullptr || types::StorageOf(*parent->field->type()).id() != arrow::Type::STRUCT) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(
      parent->children, [&](const FileField& child) { return child.field->name() == name; });
  return found == parent->children.end() ? nullptr : &*found;
}

// Whether a `value` holds nothing in the zone but nulls, SQL's or a variant's own.
bool HasOnlyNulls(const Evidence& values, int64_t zone) {
  const uint8_t facts = values.facts[zone];
  return (facts & Evidence::kAllNull) == Evidence::kAllNull ||
         (values.domain == types::Domain::kBytes && (facts & Evidence::kHasMax) != 0 &&
          values.bytes.max[zone] == std::string_view("\0", 1));
}

}  // namespace

class VariantPart::Reader final : public format::ColumnReader {
 public:
  Reader(const VariantPart& part, format::GroupInput& input,
         std::unique_ptr<format::ColumnReader> stored)
      : part_(part), input_(input), stored_(std::move(stored)) {}

  Status Expect(const Rows& rows) override { return stored_->Expect(rows); }
  Result<int64_t> BytesPerRow() override { return stored_->BytesPerRow(); }

  Result<ArrayPtr> Read(const Rows& rows, format::Form /*form*/) override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr parts, stored_->Read(rows, format::Form::kPlain));
    if (!part_.keys_.empty()) {
      parts = arrow::ArrayData::Make(arrow::struct_({arrow::field("value", parts->type)}),
                                     parts->length, {nullptr}, {parts}, 0);
    }
    ArrayPtr metadata;
    if (format::NeedsMetadata(parts)) {
      if (!metadata_) {
        ARROW_ASSIGN_OR_RAISE(metadata_, input_.MakeReader(*part_.metadata_));
      }
      ARROW_ASSIGN_OR_RAISE(metadata, metadata_->Read(rows, format::Form::kPlain));
    }
    return format::TextInVariants(metadata, parts, part_.keys_);
  }

 private:
  const VariantPart& part_;
  format::GroupInput& input_;
  std::unique_ptr<format::ColumnReader> stored_;
  std::unique_ptr<format::ColumnReader> metadata_;
};

// An object's shredded field is in no `value` above it.
VariantPart::VariantPart(const FileField& variant, std::span<const std::string> keys)
    : metadata_(FieldNamed(&variant, "metadata")), stored_(&variant) {
  for (; !keys.empty(); keys = keys.subspan(1)) {
    const FileField* const shredded = FieldNamed(FieldNamed(stored_, "typed_value"), keys[0]);
    if (shredded == nullptr) break;
    stored_ = shredded;
  }
  keys_.assign(keys.begin(), keys.end());
  if (!keys_.empty()) stored_ = FieldNamed(stored_, "value");
}

Result<std::unique_ptr<format::ColumnReader>> VariantPart::MakeReader(
    format::GroupInput& input) const {
  if (keys_.empty() && stored_->is_leaf()) return format::MalformedVariant();
  ARROW_ASSIGN_OR_RAISE(auto stored, input.MakeReader(*stored_));
  return std::make_unique<Reader>(*this, input, std::move(stored));
}

Result<std::shared_ptr<const Evidence>> VariantPart::GroupEvidence(const format::FileReader& file,
                                                                   int first_group,
                                                                   int num_groups) const {
  const FileField* const value = keys_.empty() ? FieldNamed(stored_, "value") : stored_;
  const FileField* const typed = keys_.empty() ? FieldNamed(stored_, "typed_value") : nullptr;
  if (typed != nullptr && !typed->is_leaf()) return nullptr;

  Evidence known(types::Domain::kBytes, num_groups);
  if (typed == nullptr) {
    std::ranges::fill(known.facts, Evidence::kAllNull);
  } else {
    ARROW_ASSIGN_OR_RAISE(known, file.GroupEvidence(*typed, first_group, num_groups));
  }
  if (value != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const Evidence rest, file.GroupEvidence(*value, first_group, num_groups));
    for (int zone = 0; zone < num_groups; ++zone) {
      if (!HasOnlyNulls(rest, zone)) known.facts[zone] = 0;
    }
  }
  if (typed == nullptr || arrow::is_string(typed->field->type()->id())) {
    return std::make_shared<Evidence>(std::move(known));
  }
  return EvidenceOfTexts(std::move(known), typed->field->type());
}

std::shared_ptr<Evidence> EvidenceOfTexts(Evidence known, const TypePtr& type) {
  auto text = std::make_shared<Evidence>(types::Domain::kBytes, known.size());
  for (int64_t zone = 0; zone < known.size(); ++zone) {
    // A NaN is text like any other.
    const uint8_t facts = known.facts[zone];
    const bool all_null = (facts & Evidence::kAllNull) == Evidence::kAllNull;
    text->facts[zone] = (facts & Evidence::kNoNulls) | (all_null ? Evidence::kAllNull : 0);
  }
  if (arrow::is_signed_integer(*type) || type->id() == arrow::Type::DOUBLE) {
    text->numbers = std::make_shared<Evidence>(std::move(known));
    text->number_type = type;
  }
  if (arrow::is_signed_integer(*type)) {
    text->may_contain = [numbers = text->numbers](int64_t zone, const types::ValueView& wanted) {
      const std::string_view digits = std::get<std::string_view>(wanted);
      if ((numbers->facts[zone] & Evidence::kHasBounds) != Evidence::kHasBounds) return true;
      int64_t number = 0;
      return std::from_chars(digits.begin(), digits.end(), number).ec == std::errc() &&
             numbers->integers.min[zone] <= number && number <= numbers->integers.max[zone];
    };
  }
  return text;
}

Result<ArrayPtr> TextInJson(const ArrayPtr& json, std::span<const std::string> keys) {
  std::vector<types::JsonStep> path;
  for (const std::string& key : keys) path.push_back({.key = key});
  ARROW_ASSIGN_OR_RAISE(auto out, types::BytesWriter::Make(arrow::utf8(), json->length));
  const types::CellReader cells(*json);
  types::JsonReader reader;
  for (int64_t row = 0; row < json->length; ++row) {
    if (!cells.IsNull(row) && !reader.Parse(cells.Bytes(row))) {
      return Corrupt("the variant ", QuoteExcerpt(cells.Bytes(row), '\''), " is not JSON");
    }
    const bool found = !cells.IsNull(row) && reader.Descend(path) && !reader.is_null();
    found ? out.Append(reader.Text()) : out.SetNull(row);
    ARROW_RETURN_NOT_OK(out.EndRow());
  }
  return out.Finish();
}

}  // namespace skipstone::table
