#pragma once

#include <string>
#include <string_view>

namespace oncelook {

/// A user's text, made safe for the content or a quoted attribute of HTML and SVG.
std::string escape_markup(std::string_view text);

/// At most `characters` of UTF-8 text, with an ellipsis where it was cut.
std::string shorten(std::string_view text, size_t characters);

}  // namespace oncelook
