#include "formats/darknet/cfg.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace oncelook::darknet {
namespace {

constexpr std::pair<std::string_view, std::string_view> kSectionAliases[] = {
    {"network", "net"}, {"conv", "convolutional"},      {"conn", "connected"}, {"max", "maxpool"},
    {"avg", "avgpool"}, {"local_avg", "local_avgpool"}, {"silence", "empty"}};

// Keys that matter only to training, and those that official files carry to no effect.
constexpr std::string_view kTrainingKeys =
    " B1 B2 absolute adam adversarial_lr angle aspect assisted_excitation attention batch beta1"
    " beta_nms bias_match blur burn_in burnin_update class_scale clip cls_normalizer coord_scale"
    " counters_per_class cutmix decay delta_normalizer dont_update dropblock dropblock_size_abs"
    " dropblock_size_rel dynamic_minibatch ema_alpha eps exposure flip focal_loss forced gamma"
    " gaussian_noise grad_centr hue ignore_thresh iou_loss iou_normalizer iou_thresh"
    " iou_thresh_kind jitter label_smooth_eps learning_rate learning_rate_min loss_scale map max"
    " max_batches max_chart_loss max_crop max_delta max_epochs min_crop mixup momentum mosaic"
    " mosaic_bound nms_kind noobject_scale obj_normalizer object_scale objectness_smooth"
    " onlyforward optimized_memory out_channels pad policy power probability random rescore"
    " resize resize_step"
    " saturation scale scales sgdr_cycle sgdr_mult show_details step steps stopbackward"
    " subdivisions thresh train_only_bn truth_thresh uc_normalizer use_cuda_graph"
    " workspace_size_limit_MB yolo_point ";

// Messages quote the file, which may be anything.
std::string_view excerpt(std::string_view text) {
  constexpr size_t kLongest = 40;
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  const size_t plain = std::ranges::find_if_not(text, is_plain) - text.begin();
  return text.substr(0, std::min(plain, kLongest));
}

// Darknet deletes every blank, even inside a value.
std::string without_blanks_and_comment(std::string_view line) {
  std::string kept(line.substr(0, line.find_first_of("#;")));
  std::erase_if(kept, [](char c) { return c == ' ' || c == '\t' || c == '\v' || c == '\f'; });
  return kept;
}

std::string section_kind(std::string_view header) {
  const std::string_view name = excerpt(header.substr(1, header.find(']') - 1));
  for (const auto& [alias, kind] : kSectionAliases) {
    if (name == alias) return std::string(kind);
  }
  return std::string(name);
}

std::vector<std::string_view> list_items(std::string_view list) {
  if (list.ends_with(',')) list.remove_suffix(1);
  return split(list, ',');
}

}  // namespace

const Section::Entry* Section::find(std::string_view key) const {
  // Darknet takes the first of a repeated key.
  const Entry* first = nullptr;
  for (const Entry& entry : entries_) {
    if (entry.key != key) continue;
    entry.read = true;
    if (first == nullptr) first = &entry;
  }
  return first;
}

std::string Section::where(std::string_view key) const {
  const Entry* entry = find(key);
  return fmt::format("{}:{}", file_, entry != nullptr ? entry->line : line_);
}

std::string Section::text(std::string_view key, std::string_view fallback) const {
  const Entry* entry = find(key);
  return entry != nullptr ? entry->value : std::string(fallback);
}

// Like Darknet, this reads the number that the text begins with.
double Section::parse_number(std::string_view key, std::string_view text) const {
  const char* first = text.data() + (text.starts_with('+') ? 1 : 0);
  double value = 0;
  if (std::from_chars(first, text.data() + text.size(), value).ec != std::errc() ||
      !(std::abs(value) <= std::numeric_limits<float>::max())) {
    reject(key, "{} needs a number, but has \"{}\".", key, excerpt(text));
  }
  return value;
}

int Section::truncate(std::string_view key, double value, int least, int most) const {
  if (std::trunc(value) < least || std::trunc(value) > most) {
    reject(key, "{} must be from {} to {}, but is {}.", key, least, most, value);
  }
  return static_cast<int>(value);
}

float Section::number(std::string_view key, float fallback) const {
  const Entry* entry = find(key);
  return entry != nullptr ? static_cast<float>(parse_number(key, entry->value)) : fallback;
}

int Section::integer(std::string_view key, int fallback, int least, int most) const {
  const Entry* entry = find(key);
  if (entry == nullptr && fallback < least) reject(key, "[{}] needs the key {}.", kind_, key);
  return entry != nullptr ? truncate(key, parse_number(key, entry->value), least, most) : fallback;
}

std::vector<float> Section::numbers(std::string_view key) const {
  const Entry* entry = find(key);
  if (entry == nullptr) reject(key, "[{}] needs the key {}.", kind_, key);
  std::vector<float> values;
  for (const std::string_view item : list_items(entry->value)) {
    values.push_back(static_cast<float>(parse_number(key, item)));
  }
  return values;
}

std::vector<int> Section::integers(std::string_view key) const {
  std::vector<int> values;
  for (const float value : numbers(key)) {
    values.push_back(truncate(key, value, -kMaxInteger, kMaxInteger));
  }
  return values;
}

void Section::refuse(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    if (number(key, 0) != 0) reject_unimplemented(key);
  }
}

void Section::reject_unimplemented(std::string_view key, std::string_view remedy) const {
  fail(ErrorCode::unsupported,
       "{}: {}={} in [{}] would change the result, and is not implemented.{}{}", where(key), key,
       excerpt(text(key, "")), kind_, remedy.empty() ? "" : " ", remedy);
}

Cfg parse_cfg(std::string_view text, const std::string& file) {
  constexpr size_t kMaxKeys = 1000;
  std::vector<Section> sections;
  std::vector<int> stray_lines;
  int number = 0;
  for (const std::string_view raw : split_lines(text)) {
    ++number;
    const std::string line = without_blanks_and_comment(raw);
    if (line.empty()) continue;
    if (sections.empty() && !(line.starts_with('[') && section_kind(line) == "net")) {
      fail(ErrorCode::bad_model,
           "{}:{}: a .cfg begins with [net], but this file begins with \"{}\". "
           "Is it a web page, or another kind of file?",
           file, number, excerpt(trim(raw)));
    }
    const size_t equals = line.find('=');
    if (line.starts_with('[')) {
      sections.emplace_back(file, number, section_kind(line));
    } else if (equals != std::string::npos) {
      sections.back().add({line.substr(0, equals), line.substr(equals + 1), number});
    } else {
      stray_lines.push_back(number);
    }
    if (sections.size() > kMaxLayers + 1 || sections.back().entries().size() > kMaxKeys) {
      fail(ErrorCode::too_large, "{}:{}: the limits are {} layers and {} keys in a section.", file,
           number, kMaxLayers, kMaxKeys);
    }
  }
  if (sections.empty()) {
    fail(ErrorCode::bad_model, "{}: a .cfg begins with [net], but this file is empty.", file);
  }
  Section net = std::move(sections.front());
  sections.erase(sections.begin());
  return {file, std::move(net), std::move(sections), std::move(stray_lines)};
}

std::vector<std::string> describe_ignored(const Cfg& cfg) {
  constexpr size_t kMostSentences = 5;
  std::vector<std::string> sentences;
  const auto add = [&](int line, const std::string& what) {
    if (sentences.size() < kMostSentences) {
      sentences.push_back(fmt::format("{}:{}: {} is ignored.", cfg.file, line, what));
    }
  };
  const auto add_keys = [&](const Section& section) {
    for (const Section::Entry& entry : section.entries()) {
      if (entry.read || kTrainingKeys.find(' ' + entry.key + ' ') != std::string::npos) continue;
      add(entry.line,
          fmt::format("the unknown key \"{}\" of [{}]", excerpt(entry.key), section.kind()));
    }
  };
  for (const int line : cfg.stray_lines) add(line, "a line with no \"=\"");
  add_keys(cfg.net);
  std::ranges::for_each(cfg.layers, add_keys);
  return sentences;
}

}  // namespace oncelook::darknet
