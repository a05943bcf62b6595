#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oncelook {

/// Without the blanks and line ends at either end.
std::string_view trim(std::string_view text);

/// Splits at LF, CRLF or CR. A last line needs no line end.
std::vector<std::string_view> split_lines(std::string_view text);

/// Splits at every `separator`, and keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Lowers the ASCII letters only, whatever the locale.
std::string to_lower(std::string_view text);

}  // namespace oncelook
