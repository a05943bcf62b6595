#include "base/class_names.h"

#include <bit>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace oncelook {
namespace {

constexpr size_t kMaxNamesBytes = 16 << 20;

std::vector<std::string> comma_separated(std::string_view list) {
  const std::vector<std::string_view> names = split(list, ',');
  return {names.begin(), names.end()};
}

bool is_well_formed_utf8(std::string_view text) {
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4) return false;
    char32_t code = lead & (0x7F >> length);
    for (int i = 1; i < length; ++i, ++at) {
      if (at == text.size() || (text[at] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[at] & 0x3F);
    }
    if (code < kLeast[length] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> coco_names() {
  return comma_separated(
      "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,"
      "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,"
      "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,"
      "baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,"
      "knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,"
      "chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,"
      "cell phone,microwave,oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,"
      "hair drier,toothbrush");
}

std::vector<std::string> voc_names() {
  return comma_separated(
      "aeroplane,bicycle,bird,boat,bottle,bus,car,cat,chair,cow,diningtable,dog,horse,motorbike,"
      "person,pottedplant,sheep,sofa,train,tvmonitor");
}

std::vector<std::string> read_names(const std::filesystem::path& path) {
  const std::string text = read_text(path, kMaxNamesBytes);
  std::vector<std::string> names;
  for (const std::string_view line : split_lines(text)) {
    names.emplace_back(trim(line));
    if (!is_well_formed_utf8(line)) {
      fail(ErrorCode::bad_data,
           "{}:{}: UTF-8 text is needed, but this name is in another encoding. "
           "Save the file as UTF-8.",
           path.string(), names.size());
    }
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

}  // namespace oncelook
