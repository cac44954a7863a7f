#include "ops/cells.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/float16.h>

#include <string>
#include <type_traits>

#include "ops/encoding.h"
#include "types/cell_reader.h"

namespace skipstone::ops {
namespace {

constexpr size_t kSmallestBlock = 256;
constexpr size_t kLargestBlock = 1 << 20;
constexpr int kDigitsInWord = 18;

template <typename T>
void Grow(std::vector<T>& list, int64_t size) {
  list.reserve(BytesWithRoom(list, size) / sizeof(T));
}

// Calls put(i, position in the vector's values) for those of the rows that are not null.
template <typename Put>
void ForEachValue(const expr::Vector& vector, int64_t begin, int64_t count, const uint8_t* nulls,
                  const Put& put) {
  const int32_t* const indices =
      vector.is_selected() ? vector.indices()->GetValues<int32_t>(1) + begin : nullptr;
  if (nulls == nullptr && indices != nullptr) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) put(i, indices[i]);
  } else if (nulls == nullptr && vector.is_flat()) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) put(i, begin + i);
  } else {
    const int64_t step = vector.is_constant() ? 0 : 1;
    for (int64_t i = 0; i < count; ++i) {
      if (nulls == nullptr || nulls[i] == 0) put(i, indices ? indices[i] : (begin + i) * step);
    }
  }
}

// each(put) is ForEachValue() of the rows to read.
template <typename Each>
void ReadWords(const arrow::ArrayData& values, arrow::Type::type layout, Form form, int64_t* out,
               const Each& each) {
  using arrow::Type;
  constexpr std::integral_constant<int64_t, 1> kEach;
  constexpr std::integral_constant<int64_t, 2> kLowWords;
  const auto copy = [&]<typename T>(const T* in, auto stride) {
    each([=](int64_t i, int64_t at) { out[i] = in[at * stride]; });
  };
  if (layout == Type::INT64 || layout == Type::UINT64 || layout == Type::DOUBLE) {
    copy(values.GetValues<int64_t>(1), kEach);
  } else if (layout == Type::INT32) {
    copy(values.GetValues<int32_t>(1), kEach);
  } else if (layout == Type::DECIMAL128) {
    const auto* const in = values.GetValues<int64_t>(1, 2 * values.offset);
    if (form != Form::kWide) return copy(in, kLowWords);
    each([=](int64_t i, int64_t at) { std::memcpy(out + (2 * i), in + (2 * at), 16); });
  } else if (layout == Type::FLOAT) {
    const auto* const in = values.GetValues<float>(1);
    each([=](int64_t i, int64_t at) { out[i] = std::bit_cast<int64_t>(double{in[at]}); });
  } else if (layout == Type::HALF_FLOAT) {
    const auto* const in = values.GetValues<uint16_t>(1);
    each([=](int64_t i, int64_t at) {
      out[i] = std::bit_cast<int64_t>(arrow::util::Float16::FromBits(in[at]).ToDouble());
    });
  } else {
    const types::CellReader reader(values);
    each([&](int64_t i, int64_t at) { out[i] = static_cast<int64_t>(reader.Key(at)); });
  }
}

}  // namespace

Status CheckHoldable(const arrow::DataType& type) {
  const arrow::DataType& storage = types::StorageOf(type);
  if (arrow::is_union(storage.id()) || storage.id() == arrow::Type::RUN_END_ENCODED) {
    return Error(ErrorKind::kSchema, "values of type ", type, " cannot be grouped or sorted");
  }
  for (const auto& field : storage.fields()) ARROW_RETURN_NOT_OK(CheckHoldable(*field->type()));
  return Status::OK();
}

Form FormOf(const arrow::DataType& type) {
  using arrow::Type;
  const arrow::DataType& storage = types::StorageOf(type);
  const Type::type id = storage.id();
  if (id == Type::UINT64) return Form::kUnsigned;
  if (id == Type::DECIMAL128) {
    const int digits = static_cast<const arrow::DecimalType&>(storage).precision();
    return digits <= kDigitsInWord ? Form::kSigned : Form::kWide;
  }
  switch (types::DomainOf(storage)) {
    case types::Domain::kInteger:
      return Form::kSigned;
    case types::Domain::kFloat:
      return Form::kFloat;
    case types::Domain::kBytes:
      return Form::kText;
    default:
      return id == Type::NA ? Form::kSigned : Form::kEncoded;
  }
}

Cells Cells::From(int64_t begin) const {
  Cells rest = *this;
  if (nulls != nullptr) rest.nulls += begin;
  rest.words += begin * WordsIn(form);
  if (form >= Form::kText) rest.texts += begin;
  if (form == Form::kEncoded) rest.originals += begin;
  return rest;
}

std::string_view TextArena::Copy(std::string_view text) {
  if (text.empty()) return "";
  if (text.size() > free_.size()) {
    const size_t size =
        std::max(text.size(), std::clamp<size_t>(bytes_, kSmallestBlock, kLargestBlock));
    free_ = {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get(), size};
    bytes_ += static_cast<int64_t>(size);
  }
  const std::string_view copy(free_.data(), text.size());
  std::memcpy(free_.data(), text.data(), text.size());
  free_ = free_.subspan(text.size());
  return copy;
}

int64_t HeldCells::memory_bytes(int64_t more) const {
  const int64_t size = size_ + more;
  return BytesWithRoom(nulls_, has_nulls_ ? size : 0) +
         BytesWithRoom(words_, size * WordsIn(form_)) +
         BytesWithRoom(texts_, form_ >= Form::kText ? size : 0) +
         BytesWithRoom(originals_, form_ == Form::kEncoded ? size : 0) + arena_.memory_bytes();
}

void HeldCells::MakeRoom(int64_t more, bool for_nulls) {
  const int64_t size = size_ + more;
  has_nulls_ |= for_nulls;
  if (has_nulls_) {
    Grow(nulls_, size);
    nulls_.resize(size_);
  }
  Grow(words_, size * WordsIn(form_));
  if (form_ >= Form::kText) Grow(texts_, size);
  if (form_ == Form::kEncoded) Grow(originals_, size);
}

void HeldCells::AppendOther(const Cells& from, int64_t row) {
  const bool null = from.IsNull(row);
  if (has_nulls_) nulls_.push_back(null);
  const int words = WordsIn(form_);
  for (int i = 0; i < words; ++i) words_.push_back(null ? 0 : from.words[(row * words) + i]);
  if (form_ >= Form::kText) texts_.push_back(null ? "" : arena_.Copy(from.texts[row]));
  if (form_ == Form::kEncoded) originals_.push_back(null ? "" : arena_.Copy(from.originals[row]));
  ++size_;
}

void HeldCells::AppendRows(const Cells& from, std::span<const uint32_t> rows) {
  MakeRoom(std::ssize(rows), from.nulls != nullptr);
  for (const uint32_t row : rows) Append(from, row);
}

const uint8_t* CellBuffer::ReadNulls(const expr::Vector& vector, int64_t begin, int64_t count) {
  const arrow::ArrayData& values = *vector.values();
  if (values.type->id() == arrow::Type::NA) {
    nulls_.assign(count, 1);
    return nulls_.data();
  }
  const auto bits_of = [](const arrow::ArrayData& array) {
    return [bits = array.buffers[0]->data(), offset = array.offset](int64_t at) -> uint8_t {
      return !arrow::bit_util::GetBit(bits, offset + at);
    };
  };
  const bool null_indices = vector.is_selected() && vector.indices()->MayHaveNulls();
  if (!null_indices && !values.MayHaveNulls()) return nullptr;
  nulls_.assign(count, 0);
  uint8_t* const nulls = nulls_.data();
  if (null_indices) {
    const auto is_null = bits_of(*vector.indices());
    for (int64_t i = 0; i < count; ++i) nulls[i] = is_null(begin + i);
  }
  if (values.MayHaveNulls()) {
    ForEachValue(
        vector, begin, count, null_indices ? nulls : nullptr,
        [nulls, is_null = bits_of(values)](int64_t i, int64_t at) { nulls[i] = is_null(at); });
  }
  return std::memchr(nulls, 1, count) != nullptr ? nulls : nullptr;
}

Cells CellBuffer::Read(const expr::Vector& vector, int64_t begin, int64_t count) {
  const arrow::ArrayData& values = *vector.values();
  const arrow::DataType& storage = types::StorageOf(*values.type);
  Cells cells{.form = FormOf(storage)};
  if (count == 0) return cells;
  cells.nulls = ReadNulls(vector, begin, count);
  const auto each = [&](const auto& put) { ForEachValue(vector, begin, count, cells.nulls, put); };
  if (cells.form < Form::kText) {
    if (vector.is_flat() && storage.byte_width() == 8 * WordsIn(cells.form)) {
      cells.words = values.GetValues<int64_t>(1, (values.offset + begin) * WordsIn(cells.form));
      return cells;
    }
    words_.resize(count * WordsIn(cells.form));
    ReadWords(values, types::LayoutOf(storage), cells.form, words_.data(), each);
    cells.words = words_.data();
    return cells;
  }
  texts_.resize(count);
  cells.texts = texts_.data();
  if (cells.form == Form::kText) {
    each([texts = texts_.data(), reader = types::CellReader(values)](int64_t i, int64_t at) {
      texts[i] = reader.Bytes(at);
    });
    return cells;
  }
  originals_.resize(count);
  cells.originals = originals_.data();
  arena_ = {};
  const Encoder encoder(values);
  std::string bytes;
  each([&](int64_t i, int64_t at) {
    bytes.clear();
    encoder.AppendKey(at, bytes);
    const size_t key_size = bytes.size();
    encoder.AppendOriginal(at, bytes);
    const std::string_view both = arena_.Copy(bytes);
    texts_[i] = both.substr(0, key_size);
    originals_[i] = both.substr(key_size);
  });
  return cells;
}

std::vector<Cells> ReadCells(std::span<const expr::Vector> vectors,
                             std::vector<CellBuffer>& buffers) {
  if (buffers.size() < vectors.size()) buffers.resize(vectors.size());
  std::vector<Cells> cells(vectors.size());
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = buffers[i].Read(vectors[i]);
  return cells;
}

}  // namespace skipstone::ops
