#include "oncelook/picture.h"

#include <rapidcheck.h>

#include <cmath>
#include <random>

#include "media/deep_samples.h"
#include "media/orientation.h"
#include "media/pixels.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

constexpr PictureFormat kFormats[] = {PictureFormat::jpeg, PictureFormat::png, PictureFormat::tiff,
                                      PictureFormat::webp};

std::string decode_error(std::string_view bytes) {
  return error_of([&] { decode_picture(bytes, "x"); });
}

std::string with_orientation(std::string jpeg, char orientation) {
  return jpeg.insert(2, "\xFF\xE1\0\x22"s + "Exif\0\0MM\0*\0\0\0\x08\0\x01"s +
                            "\x01\x12\0\x03\0\0\0\x01\0"s + orientation + "\0\0\0\0\0\0"s);
}

template <typename Sample>
std::vector<int> greys_from(const std::vector<Sample>& samples, std::string* note = nullptr) {
  StoredPicture picture{.size = {static_cast<int>(samples.size()), 1}};
  reduce_to_8_bits(std::span(samples), picture);
  if (note != nullptr) *note = picture.note;
  std::vector<int> greys(samples.size());
  for (size_t x = 0; x < samples.size(); ++x) greys[x] = picture.rgb.row(0)[3 * x];
  return greys;
}

TEST(Picture, LosslessFormatsGiveBackAnyViewOfAnyPixelFormat) {
  EXPECT_TRUE(rc::check([] {
    const auto pixels = *rc::gen::element(PixelFormat::rgb, PixelFormat::bgr, PixelFormat::rgba,
                                          PixelFormat::bgra, PixelFormat::grey);
    const Image image = noise_image(*rc::gen::inRange(1, 40), *rc::gen::inRange(1, 40), pixels);
    const ImageView part = crop(image, {2, 1, 30, 25});
    const auto format = *rc::gen::element(PictureFormat::png, PictureFormat::tiff);
    RC_ASSERT(values_of(decode_picture(encode_picture(part, format), "x")) ==
              values_of(to_rgb(part)));
  }));
}

TEST(Picture, EveryFormatKeepsSizeAndColour) {
  const TempDir folder;
  Image image(33, 17, PixelFormat::bgr);
  for (int i = 0; i < 33 * 17 * 3; ++i) image.row(0)[i] = 40 + 80 * (i % 3);
  for (const char* name : {"a.jpg", "a.PNG", "a.tiff", "a.webp"}) {
    SCOPED_TRACE(name);
    write_picture(folder / name, image);
    EXPECT_EQ(read_picture_size(folder / name), (PictureSize{33, 17}));
    Image back = read_picture(folder / name);
    for (int channel = 0; channel < 3; ++channel) {
      EXPECT_NEAR(back.row(8)[30 + channel], 200 - 80 * channel, 3);
    }
  }
  EXPECT_THAT(error_of([&] { write_picture(folder / "a.bmp", image); }), HasSubstr(".png"));
}

TEST(Picture, EachOrientationTurnsAsExifDefines) {
  // Stored as 1 2 3 over 4 5 6.
  const std::vector<std::vector<int>> upright = {
      {1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
      {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  const uint8_t stored[] = {1, 2, 3, 4, 5, 6};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    Image turned = turn_upright(to_rgb({stored, 3, 2, 3, PixelFormat::grey}), orientation);
    EXPECT_EQ(turned.width(), orientation < 5 ? 3 : 2);
    for (int i = 0; i < 6; ++i) {
      EXPECT_EQ(turned.row(0)[3 * i], upright[orientation - 1][i]) << orientation;
    }
  }
}

TEST(Picture, SizeFromTheHeaderIsUpright) {
  const TempDir folder;
  const std::string jpeg = encode_picture(noise_image(24, 8), PictureFormat::jpeg);
  for (char orientation = 0; orientation <= 9; ++orientation) {
    const auto file = folder.write("a.jpg", with_orientation(jpeg, orientation));
    const int width = orientation >= 5 && orientation <= 8 ? 8 : 24;
    EXPECT_EQ(read_picture_size(file), (PictureSize{width, 32 - width}));
    EXPECT_EQ(read_picture(file).width(), width);
  }
}

TEST(Picture, ACutOffFileIsAnErrorOrWhole) {
  for (const PictureFormat format : kFormats) {
    const std::string whole = encode_picture(noise_image(20, 20), format);
    const std::vector<int> pixels = values_of(decode_picture(whole, "x"));
    for (size_t length = 0; length < whole.size(); length += 7) {
      const std::string part = whole.substr(0, length);
      if (decode_error(part) != "no error") continue;
      EXPECT_EQ(values_of(decode_picture(part, "x")), pixels) << length;
    }
    EXPECT_THAT(decode_error(whole.substr(0, whole.size() / 2)), HasSubstr("damaged or cut off"));
  }
}

TEST(Picture, AJpegFromACarelessCameraIsRead) {
  const std::string clean = encode_picture(noise_image(40, 40), PictureFormat::jpeg);
  const std::vector<int> pixels = values_of(decode_picture(clean, "x"));
  const std::string stray_bytes = std::string(clean).insert(clean.find("\xFF\xDB"), "abc");
  for (const std::string& file : {stray_bytes, clean.substr(0, clean.size() - 2), clean + "more"}) {
    EXPECT_EQ(values_of(decode_picture(file, "x")), pixels);
  }
  EXPECT_THAT(decode_error(stray_bytes.substr(0, clean.size() - 200)), HasSubstr("cut off"));
}

TEST(Picture, DamagedBytesGiveAPictureOrAnError) {
  std::minstd_rand random(1);
  for (const PictureFormat format : kFormats) {
    const std::string whole = encode_picture(noise_image(12, 9), format);
    int refused = 0;
    for (int round = 0; round < 200; ++round) {
      std::string bytes = whole;
      bytes[random() % bytes.size()] = static_cast<char>(random());
      refused += decode_error(bytes).starts_with("x: ") ? 1 : 0;
    }
    EXPECT_GT(refused, 0);
  }
}

TEST(Picture, AHugeSizeIsRefusedFromTheHeader) {
  std::string jpeg = encode_picture(noise_image(8, 8), PictureFormat::jpeg);
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xEA\x60\xEA\x60");
  EXPECT_THAT(decode_error(jpeg), AllOf(HasSubstr("1073 million"), HasSubstr("60000x60000")));
}

TEST(Picture, OtherKindsOfFileAreNamed) {
  EXPECT_THAT(decode_error(""), HasSubstr("an empty file"));
  EXPECT_THAT(decode_error("<!DOCTYPE html>"), HasSubstr("a web page"));
  EXPECT_THAT(decode_error("\0\0\0\x18"s + "ftypheic"), HasSubstr("HEIC"));
  EXPECT_THAT(decode_error("version https://git-lfs.github.com/spec/v1"), HasSubstr("git lfs"));
}

TEST(Picture, MicroscopeFilesAreNotPassedOverInSilence) {
  for (const char* name : {"a.czi", "a.ND2", "a.lif", "a.svs"})
    EXPECT_TRUE(has_picture_extension(name));
  EXPECT_THAT(decode_error("ZISRAWFILE"), HasSubstr("Convert it to PNG or TIFF"));
}

TEST(Picture, ACropHoldsEveryPixelThatTheBoxTouches) {
  const Image image = noise_image(10, 10);
  const ImageView part = crop(image, {1.5F, 2, 4.2F, 5});
  EXPECT_EQ(part.pixels, image.view().row(2) + 3);
  EXPECT_EQ((PictureSize{part.width, part.height}), (PictureSize{4, 3}));
  for (const Box box : {Box{10, 10, 10, 10}, Box{-9, -9, -5, -5}, Box{NAN, 1e30F, NAN, 1e30F}}) {
    EXPECT_EQ(values_of(crop(image, box)).size(), 3);
  }
}

TEST(DeepSamples, WidenedBytesComeBackHoweverDark) {
  std::string note;
  EXPECT_THAT(greys_from<uint16_t>({0, 3 * 257, 9 * 257}, &note), ElementsAre(0, 3, 9));
  EXPECT_EQ(note, "");
  EXPECT_THAT(greys_from<uint16_t>({0, 3 * 256, 9 * 256}), ElementsAre(0, 3, 9));
}

TEST(DeepSamples, TwelveBitsFillTheRangeAndSaySo) {
  std::string note;
  EXPECT_THAT(greys_from<uint16_t>({0, 1600, 4095}, &note), ElementsAre(0, 100, 255));
  EXPECT_THAT(note, HasSubstr("12-bit"));
  EXPECT_THAT(greys_from<uint16_t>({0, 1600, 2047}), ElementsAre(0, 100, 127));
  EXPECT_THAT(greys_from<uint16_t>({1, 100, 255}), ElementsAre(1, 100, 255));
}

TEST(DeepSamples, FloatsKeepAUnitScaleAndAreOtherwiseStretched) {
  EXPECT_THAT(greys_from<float>({0.2F, 0.4F, NAN}), ElementsAre(51, 102, 0));
  EXPECT_THAT(greys_from<float>({-10, 10, 90, INFINITY}), ElementsAre(0, 51, 255, 255));
  EXPECT_THAT(greys_from<float>({7, 7}), ElementsAre(0, 0));
}

}  // namespace
}  // namespace oncelook::testing
