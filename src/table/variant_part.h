// Reading what `->>` finds in a variant, from no more of its shredded fields than that takes.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/file_reader.h"
#include "prune/evidence.h"

namespace skipstone::table {

// The text under some keys of one file's variant. It points into the file's schema.
class VariantPart {
 public:
  // REQUIRES: format::IsVariant() of the field's type.
  VariantPart(const format::FileField& variant, std::span<const std::string> keys);

  // The most that is read for it besides the metadata. Null if no row can have it.
  const format::FileField* stored() const { return stored_; }

  Result<std::unique_ptr<format::ColumnReader>> MakeReader(format::GroupInput& input) const;
  // One zone per row group.
  Result<std::shared_ptr<const prune::Evidence>> GroupEvidence(const format::FileReader& file,
                                                               int first_group,
                                                               int num_groups) const;

 private:
  class Reader;

  const format::FileField* metadata_;
  // With no `keys_`, the `value` and `typed_value` into which it is shredded. Otherwise the `value`
  // that has it under those keys.
  const format::FileField* stored_;
  std::vector<std::string> keys_;
};

// What is known of the texts of shredded values, from what is `known` of the values.
// REQUIRES: their `type` is not a string.
std::shared_ptr<prune::Evidence> EvidenceOfTexts(prune::Evidence known, const TypePtr& type);

// The text under `keys` in variants that are JSON already.
Result<ArrayPtr> TextInJson(const ArrayPtr& json, std::span<const std::string> keys);

}  // namespace skipstone::table
