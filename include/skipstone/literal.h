// Single values in the language of filters, which docs/reference/filters.md describes.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>

namespace skipstone {

// An array of the one value that `sql` spells, such as 'warn', NULL or DATE '2026-01-31', in a form
// that an update takes. Anything else, such as a name or a call, is an ErrorKind::kFilter.
arrow::Result<std::shared_ptr<arrow::Array>> ParseLiteral(std::string_view sql);

}  // namespace skipstone
