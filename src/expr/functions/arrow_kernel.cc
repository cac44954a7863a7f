#include "expr/functions/arrow_kernel.h"

#include <arrow/compute/exec.h>
#include <arrow/compute/initialize.h>
#include <arrow/datum.h>

#include "base/text.h"
#include "runtime/buffer_pool.h"

namespace skipstone::expr {

Result<ArrayPtr> CallArrow(const std::string& function, const ArrayPtr& values,
                           const arrow::compute::FunctionOptions* options) {
  static const Status initialized = arrow::compute::Initialize();
  ARROW_RETURN_NOT_OK(initialized);
  arrow::compute::ExecContext context(runtime::BufferPool());
  const auto result = arrow::compute::CallFunction(function, {values}, options, &context);
  if (result.status().IsInvalid()) {
    return Error(ErrorKind::kFilter, PrintableLine(result.status().message()));
  }
  ARROW_RETURN_NOT_OK(result.status());
  return result->array();
}

}  // namespace skipstone::expr
