#pragma once

#include <string>
#include <string_view>
#include <vector>

// Keys that Hadoop has and the table of known keys does not. None of them is a misspelling.
namespace heddle {

// "*" stands for any text.
const std::vector<std::string>& other_hadoop_keys();
// One of those, or any key of a service that Heddle does not replace, such as the router.
bool is_other_hadoop_key(std::string_view key);

}  // namespace heddle
