// Reading the protobuf messages that describe Lance's tables and files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace skipstone::lance {

// A view of an encoded message. Each call looks through its fields again, which for messages this
// small costs less than keeping them. A field that is absent, or of another wire type, is 0 or
// empty. So is one that malformed bytes hide, and then Parse() fails.
class Message {
 public:
  // Calls `body`, which takes a Message and returns a Status or Result. No Message may outlive the
  // call, though views of its bytes may. `what` names it for the error, such as "its schema".
  template <typename Body>
  static auto Parse(std::string_view what, std::string_view bytes, const Body& body) {
    bool malformed = false;
    auto result = body(Message(bytes, &malformed));
    if (malformed) result = Corrupt(what, " is corrupt");
    return result;
  }

  std::string_view bytes() const { return bytes_; }

  bool Has(int field) const;
  // The number of the first field, which is the choice of a message that is one `oneof`. 0 if none.
  int Choice() const;
  // An unsigned value of 2^63 or more is negative here, so one test for the sign rejects it.
  int64_t Number(int field) const;
  std::string_view Text(int field) const;
  Message Child(int field) const { return {Text(field), malformed_}; }

  // Repeated fields.
  std::vector<Message> Children(int field) const;
  std::vector<int64_t> Numbers(int field) const;

 private:
  class Fields;

  Message(std::string_view bytes, bool* malformed) : bytes_(bytes), malformed_(malformed) {}

  std::string_view bytes_;
  bool* malformed_;
};

// Encodes `child` as a field of the message `out`.
void AppendChild(std::string& out, int field, std::string_view child);

}  // namespace skipstone::lance
