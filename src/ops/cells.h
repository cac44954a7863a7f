// Columns of any type in the few forms that operators hash, compare and keep. Other layers give
// and get vectors, and need only CheckHoldable().
#pragma once

#include <arrow/type_fwd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "expr/vector.h"
#include "types/value_type.h"

namespace skipstone::ops {

// An error for the types that no operator takes: unions and run-end encoding, at any depth.
Status CheckHoldable(const arrow::DataType& type);

// Values of different types are hashed and compared alike if they have one form.
enum class Form : uint8_t {
  kSigned,    // One word: booleans, integers, times, and decimals of up to 18 digits.
  kUnsigned,  // One word: uint64.
  kFloat,     // One word: the bits of a double.
  kWide,      // Two words: the other decimals of 128 bits.
  kText,      // Strings and binaries.
  kEncoded,   // All else, as text that sorts as the values do. See encoding.h.
};

Form FormOf(const arrow::DataType& type);

constexpr int WordsIn(Form form) {
  if (form == Form::kWide) return 2;
  return form < Form::kWide ? 1 : 0;
}

// A view of a column. As in DuckDB, the two zeros are equal, and so are all NaNs, which are above
// every number. A null row may hold anything.
struct Cells {
  bool IsNull(int64_t row) const { return nulls != nullptr && nulls[row] != 0; }

  // A number that is equal and ordered as the value is. REQUIRES: a form of one word.
  int64_t Key(int64_t row) const {
    if (form == Form::kSigned) return words[row];
    return form == Form::kFloat ? types::FloatKey(Float(row)) : words[row] ^ INT64_MIN;
  }
  double Float(int64_t row) const { return std::bit_cast<double>(words[row]); }
  types::Int128 Wide(int64_t row) const {
    types::Int128 value = 0;
    std::memcpy(&value, words + (2 * row), sizeof(value));
    return value;
  }

  // The rows from `begin` on.
  Cells From(int64_t begin) const;

  Form form = Form::kSigned;
  const uint8_t* nulls = nullptr;  // A flag for each row, or null. Then no row is null.
  const int64_t* words = nullptr;
  const std::string_view* texts = nullptr;
  // For Form::kEncoded: the values as they were, which `texts` does not always tell.
  const std::string_view* originals = nullptr;
};

// Below, at or above zero. REQUIRES: the two have one form, and neither row is null.
inline int CompareCells(const Cells& a, int64_t i, const Cells& b, int64_t j) {
  const auto compare = [](auto x, auto y) { return (x > y) - (x < y); };
  if (a.form < Form::kWide) return compare(a.Key(i), b.Key(j));
  if (a.form == Form::kWide) return compare(a.Wide(i), b.Wide(j));
  return compare(a.texts[i].compare(b.texts[j]), 0);
}

// Holds text at addresses that never change.
class TextArena {
 public:
  std::string_view Copy(std::string_view text);
  int64_t memory_bytes() const { return bytes_; }

 private:
  std::vector<std::unique_ptr<char[]>> blocks_;
  std::span<char> free_;
  int64_t bytes_ = 0;
};

// What `list` takes once it has grown to `size` items.
template <typename T>
int64_t BytesWithRoom(const std::vector<T>& list, int64_t size) {
  const auto capacity = static_cast<int64_t>(list.capacity());
  return (size <= capacity ? capacity : std::max(size, 2 * capacity)) * int64_t{sizeof(T)};
}

// Cells that own what they hold.
class HeldCells {
 public:
  explicit HeldCells(Form form) : form_(form) {}

  int64_t size() const { return size_; }
  // With room for `more` rows, their text apart.
  int64_t memory_bytes(int64_t more = 0) const;
  // Valid until the next MakeRoom(), and also for the rows that are appended until then.
  Cells cells() const {
    return {form_, has_nulls_ ? nulls_.data() : nullptr, words_.data(), texts_.data(),
            originals_.data()};
  }

  void MakeRoom(int64_t more, bool for_nulls);
  // REQUIRES: room for it.
  void Append(const Cells& from, int64_t row) {
    if (form_ >= Form::kWide || has_nulls_) return AppendOther(from, row);
    words_.push_back(from.words[row]);
    ++size_;
  }
  // It makes the room.
  void AppendRows(const Cells& from, std::span<const uint32_t> rows);

 private:
  void AppendOther(const Cells& from, int64_t row);

  Form form_;
  bool has_nulls_ = false;
  int64_t size_ = 0;
  std::vector<uint8_t> nulls_;
  std::vector<int64_t> words_;
  std::vector<std::string_view> texts_;
  std::vector<std::string_view> originals_;
  TextArena arena_;
};

// Reads vectors as cells, into memory that it uses again. Flat 64-bit values are not copied.
class CellBuffer {
 public:
  // `count` rows from `begin` on. Valid until the next call, and while the vector's data lives.
  // REQUIRES: a holdable type.
  Cells Read(const expr::Vector& vector, int64_t begin, int64_t count);
  Cells Read(const expr::Vector& vector) { return Read(vector, 0, vector.size()); }

 private:
  const uint8_t* ReadNulls(const expr::Vector& vector, int64_t begin, int64_t count);

  std::vector<uint8_t> nulls_;
  std::vector<int64_t> words_;
  std::vector<std::string_view> texts_;
  std::vector<std::string_view> originals_;
  TextArena arena_;
};

// Reads each vector with the buffer at its place, which is added if it is missing.
std::vector<Cells> ReadCells(std::span<const expr::Vector> vectors,
                             std::vector<CellBuffer>& buffers);

// The first `count` rows as an array. REQUIRES: the cells were read from values of `type`.
Result<ArrayPtr> ToArray(const Cells& cells, int64_t count, const TypePtr& type);
// The same for some rows, in their order.
Result<ArrayPtr> ToArray(const Cells& cells, std::span<const uint32_t> rows, const TypePtr& type);

}  // namespace skipstone::ops
