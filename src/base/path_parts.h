// The two sides of a path's last slash. Each is a view of the path.
#pragma once

#include <string_view>

namespace skipstone {

inline std::string_view NameIn(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// With the slash, and empty if there is none.
inline std::string_view FolderIn(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace skipstone
