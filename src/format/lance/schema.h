// The schema of a Lance table or file, as Arrow types and as the decoders need it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/file_schema.h"
#include "format/lance/protobuf.h"

namespace skipstone::lance {

// What the pages of one leaf hold. A value is one item, or fixed-size lists of items.
struct Leaf {
  static constexpr int kVariableBits = -1;

  // The bytes of an item while it is decoded, as format::ValueBuffer counts them.
  int item_width() const { return item_bits == kVariableBits ? 0 : std::max(item_bits / 8, 1); }
  int num_lists() const { return static_cast<int>(std::ranges::count(layers, 'l')); }
  // Our definition levels, unlike a page's, depend only on the schema: 0 is a value, 2k + 1 a null
  // at layer k, and 2k + 2 an empty list there. From the level that this returns upward, an entry
  // stands for a list around `layer` that has nothing in it.
  int HiddenFrom(int layer) const;

  TypePtr item_type;                // For a dictionary type, that of its values.
  bool categorical = false;         // Whether it has such a type.
  int item_bits = 0;                // 0 for the null type and for a struct without fields.
  std::vector<int32_t> list_sizes;  // Outermost first.
  int64_t items_per_value = 1;
  // From the leaf outward: 'l' for a list or map, and 'i' for the leaf and any other field.
  std::string layers;
  // Tells apart leaves that would decode the same page differently.
  std::string signature;
};

// Immutable, and shared by all the fragments of a table. Fields carry Lance's field ids.
class Schema final : public format::FileSchema {
 public:
  // Reads the fields 1 and 5 of a manifest, or of the schema in a file. Only a schema that makes no
  // sense is an error: a type that we cannot read has a refusal.
  static Result<std::shared_ptr<const Schema>> Parse(const Message& message);
  // A message with only those fields, from which Parse() makes the same schema.
  const std::string& message() const { return message_; }

  bool mirrors_table() const override { return true; }

  // Why the field, or one inside it, cannot be read. Empty if it can.
  const std::string& refusal(const format::FileField& field) const {
    return nodes_[field.node].refusal;
  }
  // REQUIRES: field.is_leaf()
  const Leaf& leaf(const format::FileField& field) const { return nodes_[field.node].leaf; }

 private:
  struct Node {
    std::string refusal;
    Leaf leaf;
  };
  class Parser;

  std::vector<Node> nodes_;
  std::string message_;
};

}  // namespace skipstone::lance
