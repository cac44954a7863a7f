#include "io/address.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/hex.h"

namespace skipstone::io {
namespace {

// An empty `user` is this process's.
std::optional<std::string> HomeOf(const std::string& user) {
  const char* const home = std::getenv("HOME");
  if (user.empty() && home != nullptr && *home != '\0') return home;
  std::vector<char> room(1 << 16);
  passwd entry{};
  passwd* found = nullptr;
  if (user.empty()) {
    getpwuid_r(getuid(), &entry, room.data(), room.size(), &found);
  } else {
    getpwnam_r(user.c_str(), &entry, room.data(), room.size(), &found);
  }
  if (found == nullptr) return std::nullopt;
  return found->pw_dir;
}

Result<std::string> ExpandHome(std::string_view path) {
  const size_t end = std::min(path.find('/'), path.size());
  std::optional<std::string> home = HomeOf(std::string(path.substr(1, end - 1)));
  // As in a shell, `~draft` is a plain name if there is no such user.
  if (!home && end > 1) return std::string(path);
  if (!home) return Error(ErrorKind::kArgument, path, ": there is no home folder; set HOME");
  if (home->ends_with('/') && end < path.size()) home->pop_back();
  return home->append(path.substr(end));
}

// Hadoop writes `file:/x`, and most others `file:///x`.
Result<std::string> PathOfFileUri(std::string_view uri) {
  std::string_view path = uri.substr(uri.find(':') + 1);
  if (path.starts_with("//")) {
    const size_t end = std::min(path.find('/', 2), path.size());
    if (const std::string_view host = path.substr(2, end - 2);
        !host.empty() && host != "localhost") {
      return Error(
          ErrorKind::kArgument,
          "a file:// URI must hold an absolute path on this machine, as file:///data does");
    }
    path.remove_prefix(end);
  }
  return PercentDecode(path);
}

}  // namespace

Result<std::string> ExpandPath(std::string_view address) {
  std::string path(address);
  if (address.starts_with('~')) {
    ARROW_ASSIGN_OR_RAISE(path, ExpandHome(address));
  } else if (address.starts_with("file:/")) {
    ARROW_ASSIGN_OR_RAISE(path, PathOfFileUri(address));
  }
  if (path.empty() || path.find('\0') != std::string::npos) {
    return Error(ErrorKind::kArgument, "a path is empty or holds a NUL character");
  }
  return path;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && AppendHex(text.substr(i + 1, 2), decoded)) {
      i += 2;
    } else {
      decoded.push_back(text[i]);
    }
  }
  return decoded;
}

}  // namespace skipstone::io
