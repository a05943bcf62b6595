#include "data/explain/gallery.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

#include "data/explain/markup.h"
#include "oncelook/picture.h"

namespace oncelook {
namespace {

constexpr size_t kWorstPictures = 12;
constexpr int kLongestEmbeddedSide = 1024;
constexpr size_t kMostDrawnBoxes = 2000;

/// Each pixel is the mean of a square of `factor` by `factor`.
Image shrink(ImageView rgb, int factor) {
  Image small((rgb.width + factor - 1) / factor, (rgb.height + factor - 1) / factor);
  for (int y = 0; y < small.height(); ++y) {
    for (int i = 0; i < small.width() * 3; ++i) {
      int sum = 0;
      for (int k = 0; k < factor * factor; ++k) {
        const uint8_t* row = rgb.row(std::min(y * factor + k / factor, rgb.height - 1));
        sum += row[std::min(i / 3 * factor + k % factor, rgb.width - 1) * 3 + i % 3];
      }
      small.row(y)[i] = static_cast<uint8_t>(sum / (factor * factor));
    }
  }
  return small;
}

std::string jpeg_address(ImageView rgb) {
  const int factor = (std::max(rgb.width, rgb.height) - 1) / kLongestEmbeddedSide + 1;
  const std::string jpeg = encode_picture(shrink(rgb, factor), PictureFormat::jpeg);
  std::string text(jpeg.size() / 3 * 4 + 5, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<uint8_t*>(text.data()),
                              reinterpret_cast<const uint8_t*>(jpeg.data()),
                              static_cast<int>(jpeg.size())));
  return "data:image/jpeg;base64," + text;
}

std::string drawn_box(const Pairing& pairing, std::span<const std::string> names, double font) {
  const Region& box = pairing.detection != nullptr ? pairing.detection->box : pairing.label->box;
  std::string_view style = "found";
  std::string caption;
  if (pairing.detection == nullptr) {
    style = "missed";
    caption = names[pairing.label->class_id];
  } else {
    caption =
        fmt::format("{} {:.2f}", names[pairing.detection->class_id], pairing.detection->score);
    if (!pairing.is_right()) style = pairing.label == nullptr ? "alarm" : "confused";
    if (style == "confused") caption += ", is " + names[pairing.label->class_id];
  }
  return fmt::format(R"(<g class="{}"><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)"
                     R"(<text x="{:.1f}" y="{:.1f}">{}</text></g>)",
                     style, box.left, box.top, box.width, box.height, std::max(box.left, 0.0),
                     std::max(box.top - font / 4, font), escape_markup(caption));
}

std::string picture_figure(const Sample& sample, std::vector<Pairing> pairings,
                           std::span<const std::string> names) {
  PictureSize size{std::max(sample.width, 1), std::max(sample.height, 1)};
  std::string drawing;
  std::string remark;
  try {
    const Image image = read_picture(sample.picture);
    if (sample.width == 0 || sample.height == 0) size = {image.width(), image.height()};
    drawing = fmt::format(R"(<image width="{}" height="{}" preserveAspectRatio="none" href="{}"/>)",
                          size.width, size.height, jpeg_address(image));
  } catch (const Error&) {
    remark = ". The picture could not be read";
  }
  const auto missed = std::ranges::count(pairings, nullptr, &Pairing::detection);
  const auto alarms = std::ranges::count(pairings, nullptr, &Pairing::label);
  const auto found = std::ranges::count_if(pairings, &Pairing::is_right);
  const double font = std::max(size.width, size.height) / 42.0;
  // Errors go on top.
  std::ranges::stable_sort(pairings, std::greater(), &Pairing::is_right);
  for (const Pairing& pairing :
       std::span(pairings).last(std::min(pairings.size(), kMostDrawnBoxes))) {
    drawing += drawn_box(pairing, names, font);
  }
  return fmt::format(
      R"(<figure><svg role="img" aria-label="{0}" viewBox="0 0 {1} {2}" font-size="{3:.2f}">{4}</svg>)"
      "<figcaption><b>{0}</b><br>{5} missed, {6} false, {7} of the wrong class, {8} found{9}"
      "</figcaption></figure>\n",
      escape_markup(std::filesystem::path(sample.picture).filename().string()), size.width,
      size.height, font, drawing, missed, alarms, std::ssize(pairings) - missed - alarms - found,
      found, remark);
}

}  // namespace

std::string worst_pictures(const Split& split, std::span<const std::vector<Pairing>> reviews,
                           std::span<const std::string> names) {
  std::vector<std::pair<int64_t, size_t>> errors;
  for (size_t i = 0; i < reviews.size(); ++i) {
    const auto count =
        std::ssize(reviews[i]) - std::ranges::count_if(reviews[i], &Pairing::is_right);
    if (count > 0) errors.emplace_back(-count, i);
  }
  if (errors.empty()) return "<p>No picture has an error.</p>";
  std::ranges::sort(errors);
  errors.resize(std::min(errors.size(), kWorstPictures));
  std::string html;
  for (const auto& entry : errors) {
    html += picture_figure(split.samples[entry.second], reviews[entry.second], names);
  }
  return html;
}

}  // namespace oncelook
