// Arrow's file systems for Google's and Azure's stores, which are libraries of their own.
#pragma once

#include <string_view>

namespace skipstone::io {

// Registers the one for `scheme`, if it lies beside the Arrow that we use. Most programs need
// neither, so they are not linked.
void LoadStorePlugin(std::string_view scheme);

}  // namespace skipstone::io
