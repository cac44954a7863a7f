// Gives columns the Arrow types that a host can take.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "base/error.h"
#include "skipstone/host_options.h"
#include "types/arrays.h"

namespace skipstone::hosts {

Result<std::shared_ptr<arrow::Field>> HostField(const std::shared_ptr<arrow::Field>& field,
                                                Host host);

// Without the columns and fields of structs whose values may compare in another way once they are
// given as their plain type.
arrow::FieldVector ComparableFields(const arrow::FieldVector& fields);

// Only nanoseconds may be lost, by rounding towards zero.
Result<ArrayPtr> CastToField(const ArrayPtr& column, const arrow::Field& field);

}  // namespace skipstone::hosts
