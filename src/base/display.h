// Numbers, names and small tables, as people read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace skipstone {

// Such as "1,024".
std::string GroupDigits(int64_t number);
// Such as "1 row" or "1,024 rows".
std::string Counted(int64_t count, std::string_view noun);
// Such as "1.5 MiB".
std::string SizeText(int64_t bytes);

// `text` on one line, with escapes such as \n and \x1b for whatever a terminal would obey rather
// than show: controls, line separators, overrides of writing direction, and what is not UTF-8.
std::string Escaped(std::string_view text);

// The lines of a table. The first `text_columns` align left, and the others right.
std::vector<std::string> Aligned(const std::vector<std::vector<std::string>>& rows,
                                 size_t text_columns);

}  // namespace skipstone
