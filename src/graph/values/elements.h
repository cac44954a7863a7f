// How nodes, relationships and paths are stated as values.
#pragma once

#include <cstdint>

namespace skipstone::graph {

// A node or relationship: its table's number in the high bits, and its own number within that table
// in the low ones. What a graph stores is only the second, in 32 bits where it fits.
//
// A path is a list of them: a node, and then a relationship and a node for each hop.
using ElementId = uint64_t;

// Stands for null. It is of no table.
inline constexpr ElementId kNoElement = UINT64_MAX;

inline constexpr int kNumberBits = 48;
inline constexpr int kMaxTables = INT16_MAX;

constexpr ElementId FirstOf(int table) { return static_cast<ElementId>(table) << kNumberBits; }
constexpr int TableOf(ElementId id) { return static_cast<int>(id >> kNumberBits); }
constexpr uint64_t NumberOf(ElementId id) { return id & (FirstOf(1) - 1); }

}  // namespace skipstone::graph
