#pragma once

#include "types/value_text.h"

namespace skipstone::ducklake {
using types::DisplayText;
using types::InDisplayQuotes;
using types::NeedsQuotes;
}  // namespace skipstone::ducklake
