#pragma once

#include <string>

#include "messages/message.h"

namespace heddle {

// Its type and its fields, for a person who follows a failing seed.
std::string spell_out(const Message& message);

}  // namespace heddle
