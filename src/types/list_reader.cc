#include "types/list_reader.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <utility>

#include "types/domain.h"

namespace skipstone::types {

ListReader::ListReader(const arrow::ArrayData& lists) : lists_(&lists) {
  const arrow::DataType& type = StorageOf(*lists.type);
  if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
    fixed_size_ = static_cast<const arrow::FixedSizeListType&>(type).list_size();
  }
  is_large_ = type.id() == arrow::Type::LARGE_LIST || type.id() == arrow::Type::LARGE_LIST_VIEW;
  is_view_ = arrow::is_list_view(type.id());
}

Result<ArrayPtr> ListWriter::Finish(const ArrayPtr& elements) {
  const int64_t count = std::ssize(picked_);
  if (!std::in_range<int32_t>(count)) {
    return Status::CapacityError("the lists of one batch of rows would exceed 2^31 elements");
  }
  ARROW_ASSIGN_OR_RAISE(
      ArrayPtr taken,
      count == 0 ? elements->Slice(0, 0)
                 : TakeValues(elements,
                              arrow::ArrayData::Make(arrow::int64(), count,
                                                     {nullptr, arrow::Buffer::Wrap(picked_)}, 0)));
  ArrayPtr lists =
      Wrap(arrow::list(elements->type), {nullptr, arrow::Buffer::FromVector(std::move(offsets_))});
  lists->child_data = {std::move(taken)};
  return lists;
}

}  // namespace skipstone::types
