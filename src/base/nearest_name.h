// Finds what a misspelled name was meant to be.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace skipstone {

// The one of `known` that the fewest edits make of `name`, ignoring case, if the two look alike.
std::optional<std::string_view> NearestName(std::string_view name,
                                            std::span<const std::string_view> known);

}  // namespace skipstone
