#include "graph/run/values.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace skipstone::graph {
namespace {

constexpr size_t kSmallestBlock = 256;
constexpr size_t kLargestBlock = 1 << 20;

template <typename Builder, typename Convert>
Result<ArrayPtr> Build(Builder&& builder, const Values& values, const Convert& convert) {
  ARROW_RETURN_NOT_OK(builder.Reserve(values.size()));
  for (int64_t i = 0; i < values.size(); ++i) {
    ARROW_RETURN_NOT_OK(values.nulls[i] != 0 ? builder.AppendNull() : builder.Append(convert(i)));
  }
  ARROW_ASSIGN_OR_RAISE(const auto array, builder.Finish());
  return array->data();
}

// As a type that Arrow can cast to `type`'s storage.
Result<ArrayPtr> ToWidestArray(const Values& values, const CypherType& type) {
  const auto word = [&](int64_t i) { return values.words[i]; };
  if (type.is_text()) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr array, Build(arrow::BinaryBuilder(), values,
                                                [&](int64_t i) { return values.texts[i]; }));
    if (type.kind() == types::ValueKind::kString) array->type = arrow::utf8();
    return array;
  }
  if (type.is_floating()) {
    return Build(arrow::DoubleBuilder(), values,
                 [&](int64_t i) { return types::FloatOfKey(word(i)); });
  }
  if (type.kind() == types::ValueKind::kBoolean) {
    return Build(arrow::BooleanBuilder(), values, [&](int64_t i) { return word(i) != 0; });
  }
  if (type.is_decimal()) {
    return Build(arrow::Decimal128Builder(type.Widest().arrow), values,
                 [&](int64_t i) { return arrow::Decimal128(word(i)); });
  }
  ARROW_ASSIGN_OR_RAISE(ArrayPtr array, Build(arrow::Int64Builder(), values, word));
  if (type.is_integer()) return array;
  const TypePtr storage = types::WithoutExtension(type.arrow);
  if (storage->bit_width() == 32) {
    ARROW_ASSIGN_OR_RAISE(array, types::CastExactly(array, arrow::int32()));
  }
  return types::WithType(array, storage);
}

template <typename Row>
Values Selected(const Values& values, std::span<const Row> rows) {
  Values out(std::ssize(rows), values.is_text);
  const auto pick = [&](const auto& from, auto& to) {
    std::ranges::transform(rows, to.begin(), [all = from.data()](Row row) { return all[row]; });
  };
  pick(values.nulls, out.nulls);
  values.is_text ? pick(values.texts, out.texts) : pick(values.words, out.words);
  return out;
}

}  // namespace

CypherType CypherType::Of(const TypePtr& type) {
  if (type->id() == arrow::Type::DICTIONARY) {
    return Of(static_cast<const arrow::DictionaryType&>(*type).value_type());
  }
  return {type, types::ValueTypeOf(*type)};
}

CypherType CypherType::Element(int table) { return {arrow::uint64(), {}, table}; }

bool CypherType::is_decimal() const { return arrow::is_decimal(types::StorageOf(*arrow).id()); }

CypherType CypherType::Widest() const {
  if (is_floating()) return Of(arrow::float64());
  if (is_integer()) return Of(arrow::int64());
  if (is_number()) return Of(arrow::decimal128(38, value.scale));
  if (kind() == types::ValueKind::kString) return Of(arrow::utf8());
  return kind() == types::ValueKind::kBlob ? Of(arrow::binary()) : *this;
}

std::string CypherType::Name() const {
  if (is_element()) return "a node or relationship";
  if (is_opaque()) return "a value of type " + PrintableLine(arrow->ToString());
  return std::string(types::NameOf(kind()));
}

bool AreOrdered(const CypherType& a, const CypherType& b) {
  if (a.is_element() || b.is_element() || a.is_opaque() || b.is_opaque()) return false;
  return a.kind() == b.kind() || (a.is_number() && b.is_number()) ||
         (a.is_text() && b.is_text() && types::AreComparable(a.kind(), b.kind()));
}

Values Values::OfIds(std::span<const ElementId> ids) {
  Values values(std::ssize(ids), false);
  std::ranges::copy(ids, values.words.begin());
  return values;
}

int64_t Values::memory_bytes() const {
  return static_cast<int64_t>(nulls.capacity() + (words.capacity() * sizeof(int64_t)) +
                              (texts.capacity() * sizeof(std::string_view)));
}

Values Values::Select(std::span<const uint32_t> rows) const { return Selected(*this, rows); }
Values Values::Select(std::span<const ElementId> rows) const { return Selected(*this, rows); }

Values Values::Slice(int64_t begin, int64_t end) const {
  Values out(0, is_text);
  const auto cut = [&](const auto& from, auto& to) {
    to.assign(from.begin() + begin, from.begin() + end);
  };
  cut(nulls, out.nulls);
  is_text ? cut(texts, out.texts) : cut(words, out.words);
  return out;
}

char* TextArena::Allocate(size_t size) {
  if (size > free_.size()) {
    const size_t block = std::max(size, std::clamp<size_t>(bytes_, kSmallestBlock, kLargestBlock));
    free_ = {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(block)).get(), block};
    bytes_ += static_cast<int64_t>(block);
  }
  char* const begin = free_.data();
  free_ = free_.subspan(size);
  return begin;
}

std::string_view TextArena::Copy(std::string_view text) {
  if (text.empty()) return "";
  return {static_cast<char*>(std::memcpy(Allocate(text.size()), text.data(), text.size())),
          text.size()};
}

Result<Values> ReadValues(const scan::RowStore& store, int column,
                          std::span<const scan::Slot> slots, const CypherType& type) {
  Values values(std::ssize(slots), type.is_text());
  const types::CellReader* const readers = store.readers(column);
  uint8_t* const nulls = values.nulls.data();
  const auto each_value = [&](const auto& read) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const types::CellReader& reader = readers[scan::RowStore::ChunkOf(slots[i])];
      const uint32_t row = scan::RowStore::RowOf(slots[i]);
      if (reader.IsNull(row)) {
        nulls[i] = 1;
      } else {
        read(i, reader, row);
      }
    }
  };
  bool fits = true;
  if (type.is_text()) {
    each_value(
        [texts = values.texts.data()](size_t i, const types::CellReader& reader, uint32_t row) {
          texts[i] = reader.Bytes(row);
          __builtin_prefetch(texts[i].data());
        });
  } else if (type.is_opaque()) {
    each_value([](size_t, const types::CellReader&, uint32_t) {});
  } else {
    each_value(
        [&, words = values.words.data()](size_t i, const types::CellReader& reader, uint32_t row) {
          const types::Int128 key = reader.Key(row);
          words[i] = static_cast<int64_t>(key);
          fits &= words[i] == key;
        });
  }
  if (fits) return values;
  return Error(ErrorKind::kQuery, QuoteExcerpt(store.schema()->field(column)->name(), '"'),
               " holds a number that does not fit the signed 64 bits that graphs compute with");
}

Result<ArrayPtr> ToArray(const Values& values, const CypherType& type) {
  if (type.is_null()) return types::MakeNulls(type.arrow, values.size());
  ARROW_ASSIGN_OR_RAISE(ArrayPtr array, ToWidestArray(values, type));
  const TypePtr storage = types::WithoutExtension(type.arrow);
  if (!array->type->Equals(*storage)) {
    ARROW_ASSIGN_OR_RAISE(array, types::CastExactly(array, storage));
  }
  return types::WithType(array, type.arrow);
}

}  // namespace skipstone::graph
