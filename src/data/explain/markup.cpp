#include "data/explain/markup.h"

#include "data/formats/json_file.h"

namespace oncelook {

std::string escape_markup(std::string_view text) {
  const bool well_formed = is_utf8(text);
  std::string escaped;
  for (const unsigned char c : text) {
    if (c < ' ' || (c >= 0x80 && !well_formed)) {
      escaped += "\uFFFD";  // XML has no way to hold these.
    } else if (c == '&') {
      escaped += "&amp;";
    } else if (c == '<' || c == '>') {
      escaped += c == '<' ? "&lt;" : "&gt;";
    } else if (c == '"') {
      escaped += "&quot;";
    } else {
      escaped += static_cast<char>(c);
    }
  }
  return escaped;
}

std::string shorten(std::string_view text, size_t characters) {
  size_t seen = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if ((text[at] & 0xC0) != 0x80 && ++seen > characters)
      return std::string(text.substr(0, at)) + "…";
  }
  return std::string(text);
}

}  // namespace oncelook
