// Three-valued logic.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace skipstone::filter {

// In this order AND is the minimum and OR the maximum.
enum class Outcome : uint8_t { kFalse, kNull, kTrue };

constexpr std::array<Outcome, 3> kOutcomes = {Outcome::kFalse, Outcome::kNull, Outcome::kTrue};

constexpr Outcome OutcomeOf(bool value) { return value ? Outcome::kTrue : Outcome::kFalse; }

// One bit for each outcome that some row may have.
using OutcomeSet = uint8_t;

constexpr OutcomeSet SetOf(Outcome outcome) { return 1U << static_cast<unsigned>(outcome); }
constexpr OutcomeSet kAnyOutcome = 7;

// One entry for each outcome.
template <typename T>
struct PerOutcome {
  constexpr T& operator[](Outcome outcome) { return entries[static_cast<size_t>(outcome)]; }
  constexpr const T& operator[](Outcome outcome) const {
    return entries[static_cast<size_t>(outcome)];
  }
  bool operator==(const PerOutcome&) const = default;

  std::array<T, 3> entries;
};

using OutcomeMap = PerOutcome<Outcome>;     // An operator with one operand.
using TruthTable = PerOutcome<OutcomeMap>;  // An operator with two.

template <typename Operator>
constexpr TruthTable TableOf(const Operator& apply) {
  TruthTable table{};
  for (const Outcome a : kOutcomes) {
    for (const Outcome b : kOutcomes) table[a][b] = apply(a, b);
  }
  return table;
}

constexpr OutcomeMap kLogicalNot = {{Outcome::kTrue, Outcome::kNull, Outcome::kFalse}};
constexpr TruthTable kLogicalAnd = TableOf([](Outcome a, Outcome b) { return std::min(a, b); });
constexpr TruthTable kLogicalOr = TableOf([](Outcome a, Outcome b) { return std::max(a, b); });

// What the bytes of a result stand for: the byte to write for each outcome.
using OutcomeCodes = PerOutcome<uint8_t>;

}  // namespace skipstone::filter
