// The type of a Cypher value. It says what Arrow's cannot: which integers are nodes, and of what.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "types/arrays.h"
#include "types/value_type.h"

namespace skipstone::graph {

struct CypherType {
  enum class Kind : uint8_t { kScalar, kNode, kRelationship, kPath, kList, kMap };

  // Looks through a dictionary.
  static CypherType Of(const TypePtr& type);
  static CypherType Element(bool is_node, const std::vector<int>& tables);
  static CypherType Path(CypherType nodes, CypherType relationships);
  static CypherType List(CypherType item);
  static CypherType Map(const std::vector<std::string>& keys, std::vector<CypherType> values);

  bool operator==(const CypherType& other) const;

  bool is_node() const { return kind == Kind::kNode; }
  bool is_relationship() const { return kind == Kind::kRelationship; }
  bool is_element() const { return is_node() || is_relationship(); }
  bool is_path() const { return kind == Kind::kPath; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }
  bool is_null() const { return scalar == types::ValueKind::kNull; }
  bool is_boolean() const { return scalar == types::ValueKind::kBoolean; }
  bool is_string() const { return scalar == types::ValueKind::kString; }
  bool is_floating() const { return types::IsFloating(scalar); }
  bool is_number() const { return scalar == types::ValueKind::kExact || is_floating(); }
  bool is_integer() const;
  bool is_temporal() const { return types::IsInstant(scalar) || scalar == types::ValueKind::kTime; }
  bool is_time_with_offset() const;
  bool is_duration() const;
  // It can be returned and tested for null, and nothing else.
  bool is_opaque() const;
  // Whether it, or a type within it, passes the test.
  bool Contains(bool (*test)(const CypherType&)) const;

  const CypherType& item() const { return children[0]; }
  const std::string& key(size_t index) const;
  // For messages, such as "a string".
  std::string Name() const;

  Kind kind = Kind::kScalar;
  types::ValueKind scalar = types::ValueKind::kOther;
  TypePtr arrow;
  // A list's item, a map's values, or a path's nodes and relationships.
  std::vector<CypherType> children;
  std::vector<int> tables;  // Those that an element can be of, ascending.
  std::vector<int> named;   // Those that its label allows, whose properties it may be asked for.
  // A null in the map may stand for a key that it lacks, so its keys are not known.
  bool is_padded = false;
  // A parameter's datetime without a zone, which means UTC where it meets one with a zone.
  bool takes_zone = false;
  bool is_untyped = false;  // A string that is one of CypherOptions::untyped.
};

// Whether the two are scalars of one kind. Cypher finds others unequal, and neither less.
bool AreOrdered(const CypherType& a, const CypherType& b);

// The type that holds the values of both. Only if `round`, and never inside a list or a map, an
// integer may become a float, and a datetime take another's zone.
Result<CypherType> CommonType(const CypherType& a, const CypherType& b, bool round);

}  // namespace skipstone::graph
