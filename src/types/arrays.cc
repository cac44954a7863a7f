#include "types/arrays.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/datum.h>
#include <arrow/extension_type.h>
#include <arrow/type_traits.h>

#include <cstring>
#include <span>
#include <utility>

#include "runtime/buffer_pool.h"
#include "types/array_writer.h"
#include "types/cell_reader.h"

namespace skipstone::types {
namespace {

// For the types that Arrow's own kernel does not take.
Result<ArrayPtr> TakeBySlicing(const ArrayPtr& values, const ArrayPtr& indices) {
  ARROW_ASSIGN_OR_RAISE(const auto wide, CastExactly(indices, arrow::int64()));
  ARROW_ASSIGN_OR_RAISE(const auto null, MakeNulls(values->type, 1));
  arrow::ArrayDataVector pieces = {null->Slice(0, 0)};
  const arrow::Int64Array positions(wide);
  for (const auto position : positions) {
    pieces.push_back(position ? values->Slice(*position, 1) : null);
  }
  return Concatenate(pieces);
}

template <size_t kWidth>
void TakeCells(const arrow::ArrayData& values, const uint32_t* indices, FixedWriter& out) {
  const auto* const from = values.GetValues<uint8_t>(1, values.offset * int64_t{kWidth});
  auto* const to = out.values<uint8_t>();
  for (int64_t row = 0; row < out.rows(); ++row) {
    if (!out.IsNull(row)) std::memcpy(to + row * kWidth, from + indices[row] * kWidth, kWidth);
  }
}

void TakeNulls(const arrow::ArrayData& values, const arrow::ArrayData& indices, NullMask& out) {
  out.AddNullsOf(indices);
  if (!values.MayHaveNulls()) return;
  for (int64_t row = 0; row < out.rows(); ++row) {
    if (!out.IsNull(row) && values.IsNull(indices.GetValues<uint32_t>(1)[row])) out.SetNull(row);
  }
}

// Looking up Arrow's kernel takes longer than taking a few values. Null for a less common type.
Result<ArrayPtr> TakeFew(const arrow::ArrayData& values, const arrow::ArrayData& indices) {
  const auto* const rows = indices.GetValues<uint32_t>(1);
  const arrow::Type::type id = values.type->id();
  if (arrow::is_binary_like(id)) {
    ARROW_ASSIGN_OR_RAISE(BytesWriter out, BytesWriter::Make(values.type, indices.length));
    TakeNulls(values, indices, out);
    const CellReader cells(values);
    for (int64_t row = 0; row < out.rows(); ++row) {
      if (!out.IsNull(row)) out.Append(cells.Bytes(rows[row]));
      ARROW_RETURN_NOT_OK(out.EndRow());
    }
    return out.Finish();
  }
  const int width = arrow::is_primitive(id) ? values.type->bit_width() / 8 : 0;
  if (width != 4 && width != 8) return nullptr;
  ARROW_ASSIGN_OR_RAISE(FixedWriter out, FixedWriter::Make(values.type, indices.length));
  TakeNulls(values, indices, out);
  width == 4 ? TakeCells<4>(values, rows, out) : TakeCells<8>(values, rows, out);
  return out.Finish();
}

template <size_t kWidth>
void GatherCells(const arrow::ArrayData& values, std::span<const uint32_t> indices, uint8_t* to) {
  const auto* const from = values.GetValues<uint8_t>(1, values.offset * int64_t{kWidth});
#pragma GCC unroll 4
  for (const uint32_t index : indices) {
    std::memcpy(to, from + (index * kWidth), kWidth);
    to += kWidth;
  }
}

// Unlike Arrow's kernel, it does not clear its result first. Null unless the values have a usual
// width, and nothing is null.
Result<ArrayPtr> TakeWithoutNulls(const arrow::ArrayData& values, const arrow::ArrayData& indices) {
  const arrow::Type::type id = values.type->id();
  const int width =
      arrow::is_primitive(id) || arrow::is_decimal(id) ? values.type->byte_width() : 0;
  if (values.MayHaveNulls() || indices.MayHaveNulls() ||
      (width != 4 && width != 8 && width != 16)) {
    return nullptr;
  }
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> taken,
                        arrow::AllocateBuffer(indices.length * width, runtime::BufferPool()));
  const auto gather = width == 4 ? GatherCells<4> : width == 8 ? GatherCells<8> : GatherCells<16>;
  gather(values, {indices.GetValues<uint32_t>(1), static_cast<size_t>(indices.length)},
         taken->mutable_data());
  return arrow::ArrayData::Make(values.type, indices.length, {nullptr, std::move(taken)}, 0);
}

// Takes the views as they are, and shares the bytes that they point to, unless a few rows would
// then keep those of many alive.
Result<ArrayPtr> TakeViews(const arrow::ArrayData& values, const ArrayPtr& indices) {
  constexpr int64_t kManyViews = 1024;
  const ArrayPtr views = values.Copy();
  views->type = arrow::fixed_size_binary(arrow::BinaryViewType::kSize);
  views->buffers.resize(2);
  ARROW_ASSIGN_OR_RAISE(ArrayPtr taken, TakeValues(views, indices));
  taken->type = values.type;
  taken->buffers.insert(taken->buffers.end(), values.buffers.begin() + 2, values.buffers.end());
  if (values.length < kManyViews || indices->length > values.length / 4) return taken;
  ARROW_ASSIGN_OR_RAISE(taken,
                        CastExactly(WithType(taken, arrow::binary_view()), arrow::large_binary()));
  ARROW_ASSIGN_OR_RAISE(taken, CastExactly(taken, arrow::binary_view()));
  return WithType(taken, values.type);
}

}  // namespace

Result<ArrayPtr> TakeValues(const ArrayPtr& values, const ArrayPtr& indices) {
  constexpr int64_t kFew = 512;
  if (indices->type->bit_width() == 32) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr taken, indices->length <= kFew
                                              ? TakeFew(*values, *indices)
                                              : TakeWithoutNulls(*values, *indices));
    if (taken) return taken;
  }
  if (arrow::is_binary_view_like(values->type->id())) return TakeViews(*values, indices);
  arrow::compute::ExecContext context(runtime::BufferPool());
  auto taken =
      arrow::compute::Take(values, indices, arrow::compute::TakeOptions::NoBoundsCheck(), &context);
  if (taken.status().IsNotImplemented()) return TakeBySlicing(values, indices);
  ARROW_RETURN_NOT_OK(taken.status());
  return taken->array();
}

Result<ArrayPtr> TakeRows(const ArrayPtr& values, const Rows& rows) {
  if (rows.count == 0) return values->Slice(0, 0);
  if (rows.back() - rows[0] + 1 == rows.count) return values->Slice(rows[0], rows.count);
  if (rows.base == 0) {
    const auto offsets = arrow::Buffer::Wrap(rows.offsets, rows.count);
    return TakeValues(values,
                      arrow::ArrayData::Make(arrow::uint32(), rows.count, {nullptr, offsets}, 0));
  }
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                        arrow::AllocateBuffer(rows.count * int64_t{sizeof(int64_t)}));
  auto* const indices = buffer->mutable_data_as<int64_t>();
  for (int64_t i = 0; i < rows.count; ++i) indices[i] = rows.base + rows.offsets[i];
  return TakeValues(values, arrow::ArrayData::Make(arrow::int64(), rows.count, {nullptr, buffer}));
}

Result<ArrayPtr> Concatenate(const arrow::ArrayDataVector& pieces) {
  if (pieces.size() == 1) return pieces[0];
  arrow::ArrayVector arrays;
  for (const ArrayPtr& piece : pieces) arrays.push_back(arrow::MakeArray(piece));
  ARROW_ASSIGN_OR_RAISE(const auto joined, arrow::Concatenate(arrays));
  return joined->data();
}

Result<ArrayPtr> MakeNulls(const TypePtr& type, int64_t count) {
  ARROW_ASSIGN_OR_RAISE(const auto nulls, arrow::MakeArrayOfNull(type, count));
  return nulls->data();
}

Result<ArrayPtr> Repeat(const ArrayPtr& value, int64_t count) {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> zeros, arrow::AllocateBuffer(count * 4));
  std::memset(zeros->mutable_data(), 0, count * 4);
  return TakeValues(value, arrow::ArrayData::Make(arrow::uint32(), count, {nullptr, zeros}, 0));
}

Result<ArrayPtr> StructField(const ArrayPtr& structs, int index) {
  ARROW_ASSIGN_OR_RAISE(const auto field, arrow::StructArray(structs).GetFlattenedField(index));
  return field->data();
}

TypePtr WithoutExtension(const TypePtr& type) {
  if (type->id() != arrow::Type::EXTENSION) return type;
  return static_cast<const arrow::ExtensionType&>(*type).storage_type();
}

ArrayPtr WithType(const ArrayPtr& array, TypePtr type) {
  ArrayPtr copy = array->Copy();
  copy->type = std::move(type);
  return copy;
}

Result<ArrayPtr> CastExactly(const ArrayPtr& array, const TypePtr& type) {
  if (array->type == type) return array;
  ARROW_ASSIGN_OR_RAISE(const auto cast, arrow::compute::Cast(array, type));
  return cast.array();
}

}  // namespace skipstone::types
