// Telling whether two paths name one file.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "io/storage.h"

namespace skipstone::ducklake {

// Gives each file one spelling, whatever links and dots its folders are named with.
class Speller {
 public:
  std::string operator()(const std::string& path) {
    if (io::IsRemote(path)) return io::UsualUri(path);
    const size_t name = path.rfind('/') + 1;
    const auto [entry, is_new] = folders_.try_emplace(path.substr(0, name));
    if (is_new) entry->second = std::filesystem::weakly_canonical(entry->first) / "";
    return entry->second + path.substr(name);
  }

 private:
  std::map<std::string, std::string> folders_;
};

}  // namespace skipstone::ducklake
