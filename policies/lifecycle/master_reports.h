#pragma once

#include <string>
#include <string_view>

// Bounds on what a master sends, which the manager keeps, stores or lists.
namespace heddle {

// As in YARN, it keeps the end, where a stack trace has its cause.
std::string bounded_diagnostics(std::string_view text, size_t most_characters);
// Empty if it is too long, since a truncated URL would lead somewhere else.
std::string bounded_url(std::string_view url);
std::string bounded_host(std::string_view host);
// For a host, a rack or a label, which cannot be cut. Throws InputError that begins with `what`.
void check_name_length(std::string_view name, std::string_view what);
// From 0 to 1. NaN is 0.
float bounded_progress(float progress);

}  // namespace heddle
