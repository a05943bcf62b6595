#include "oncelook/picture.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "media/codec.h"
#include "media/orientation.h"

namespace oncelook {
namespace {

using namespace std::string_view_literals;

constexpr size_t kMaxPictureFileBytes = size_t{1} << 31;
constexpr size_t kLeastMappedBytes = size_t{1} << 25;

struct Codec {
  std::optional<PictureFormat> format;
  StoredPicture (*decode)(const EncodedPicture&, Extent);
  void (*encode)(ImageView, std::FILE*);
};

constexpr Codec kJpeg{PictureFormat::jpeg, decode_jpeg, encode_jpeg};
constexpr Codec kPng{PictureFormat::png, decode_png, encode_png};
constexpr Codec kTiff{PictureFormat::tiff, decode_tiff, encode_tiff};
constexpr Codec kWebp{PictureFormat::webp, decode_webp, encode_webp};
constexpr Codec kBmp{.decode = decode_bmp};
constexpr Codec kGif{.decode = decode_gif};
constexpr Codec kPnm{.decode = decode_pnm};

// The first bytes of a kind of file. Those with no codec are here to be refused by name.
struct Signature {
  size_t offset;
  std::string_view bytes;
  const Codec* codec;
  std::string_view kind;
};

constexpr Signature kSignatures[] = {
    {0, "\xFF\xD8\xFF", &kJpeg},
    {0, "\x89PNG", &kPng},
    {0, "II*\0"sv, &kTiff},
    {0, "MM\0*"sv, &kTiff},
    {0, "II+\0"sv, &kTiff},
    {0, "MM\0+"sv, &kTiff},
    {8, "WEBP", &kWebp},
    {0, "BM", &kBmp},
    {0, "GIF8", &kGif},
    {0, "P1", &kPnm},
    {0, "P2", &kPnm},
    {0, "P3", &kPnm},
    {0, "P4", &kPnm},
    {0, "P5", &kPnm},
    {0, "P6", &kPnm},
    {4, "ftyphei", nullptr, "a HEIC picture"},
    {4, "ftypavif", nullptr, "an AVIF picture"},
    {4, "ftyp", nullptr, "a video"},
    {0, "<", nullptr, "a web page or other markup"},
    {0, "version https://git-lfs", nullptr, "a Git LFS pointer (run `git lfs pull`)"},
};

const Codec& codec_for(const EncodedPicture& file) {
  constexpr std::string_view kUnknown = "none of them";
  std::string_view kind = file.bytes.empty() ? "an empty file" : kUnknown;
  for (const Signature& signature : kSignatures) {
    if (file.bytes.size() < signature.offset) continue;
    if (!file.bytes.substr(signature.offset).starts_with(signature.bytes)) continue;
    if (signature.codec != nullptr) return *signature.codec;
    kind = signature.kind;
    break;
  }
  fail(ErrorCode::bad_picture,
       "{}: a JPEG, PNG, TIFF, WebP, BMP, GIF or PNM picture is needed, but this is {}.{}",
       file.name, kind,
       kind.ends_with("picture") || kind == kUnknown ? " Convert it to PNG or TIFF." : "");
}

// The first and last pixel that the range from `low` to `high` touches.
std::pair<int, int> touched_pixels(float low, float high, int size) {
  const auto clip = [](float value, int least, int most) {
    return value > static_cast<float>(least) ? static_cast<int>(std::min<double>(value, most))
                                             : least;
  };
  const int first = clip(std::floor(low), 0, size - 1);
  return {first, clip(std::ceil(high) - 1, first, size - 1)};
}

Image decode_upright(const EncodedPicture& file, std::string* note) try {
  StoredPicture picture = codec_for(file).decode(file, Extent::pixels);
  if (note != nullptr) *note = std::move(picture.note);
  return turn_upright(std::move(picture.rgb), picture.orientation);
} catch (const std::bad_alloc&) {
  fail(ErrorCode::too_large, "{}: there is not enough memory for this picture.", file.name);
}

void encode_into(std::FILE* out, ImageView image, PictureFormat format) {
  if (image.pixels == nullptr || image.width <= 0 || image.height <= 0) {
    fail(ErrorCode::bad_argument, "A picture with no pixels cannot be encoded.");
  }
  if (image.format != PixelFormat::rgb || image.stride < 0) {
    return encode_into(out, to_rgb(image), format);
  }
  constexpr Codec kCodecs[] = {kJpeg, kPng, kTiff, kWebp};
  std::ranges::find(kCodecs, std::optional(format), &Codec::format)->encode(image, out);
}

}  // namespace

void EncodedPicture::fail_damaged(std::string_view format, std::string_view cause) const {
  fail(ErrorCode::bad_picture, "{}: this {} file is damaged or cut off ({}). Is the copy complete?",
       name, format, cause);
}

void StoredPicture::set_size(const EncodedPicture& file, int64_t width, int64_t height) {
  if (width <= 0 || height <= 0) {
    fail(ErrorCode::bad_picture, "{}: the picture has no pixels.", file.name);
  }
  if (std::max(width, height) > kMaxPictureSide || width * height > kMaxPicturePixels) {
    fail(ErrorCode::too_large,
         "{}: the limit is {} million pixels and {} a side, but the picture is {}x{}. "
         "Cut it into parts.",
         file.name, kMaxPicturePixels / 1'000'000, kMaxPictureSide, width, height);
  }
  size = {static_cast<int>(width), static_cast<int>(height)};
}

Image decode_picture(std::string_view bytes, std::string_view name, std::string* note) {
  return decode_upright({bytes, name}, note);
}

Image read_picture(const std::filesystem::path& path, std::string* note) {
  // Small files are not mapped: a camera may rewrite its snapshot while it is being decoded.
  std::error_code not_regular;
  if (std::filesystem::file_size(path, not_regular) < kLeastMappedBytes || not_regular) {
    return decode_picture(read_file(path, kMaxPictureFileBytes), path.native(), note);
  }
  const MappedFile mapped(path);
  return decode_upright({mapped.text(), path.native(), &mapped}, note);
}

std::vector<StackPage> stack_pages(const std::filesystem::path& path) {
  const MappedFile mapped(path);
  const EncodedPicture file{mapped.text(), path.native(), &mapped};
  return &codec_for(file) == &kTiff ? tiff_pages(file) : std::vector<StackPage>();
}

Image read_page(const std::filesystem::path& path, const StackPage& page, std::string* note) {
  const MappedFile mapped(path);
  const std::string name = fmt::format("{}, page {}", path.native(), page.number);
  return decode_upright({mapped.text(), name, &mapped, &page}, note);
}

PictureSize read_picture_size(const std::filesystem::path& path) {
  const MappedFile mapped(path);
  const EncodedPicture file{mapped.text(), path.native()};
  const StoredPicture header = codec_for(file).decode(file, Extent::header);
  return upright_size(header.size, header.orientation);
}

std::string encode_picture(ImageView image, PictureFormat format) {
  struct Stream {
    ~Stream() {
      if (file != nullptr) std::fclose(file);
      std::free(bytes);
    }
    char* bytes = nullptr;
    size_t size = 0;
    std::FILE* file = open_memstream(&bytes, &size);
  } stream;
  if (stream.file == nullptr) throw std::bad_alloc();
  encode_into(stream.file, image, format);
  if (std::fflush(stream.file) != 0) throw std::bad_alloc();
  return {stream.bytes, stream.size};
}

void write_picture(const std::filesystem::path& path, ImageView image) {
  const std::optional<PictureFormat> format = picture_format_of(path);
  if (!format) {
    fail(ErrorCode::bad_argument, "{}: the name must end in .jpg, .png, .tif or .webp.",
         path.string());
  }
  stream_file(path, [&](std::FILE* out) { encode_into(out, image, *format); });
}

std::optional<PictureFormat> picture_format_of(const std::filesystem::path& path) {
  const std::string ending = to_lower(path.extension().native());
  if (ending == ".jpg" || ending == ".jpeg" || ending == ".jpe" || ending == ".jfif" ||
      ending == ".mpo") {
    return PictureFormat::jpeg;
  }
  if (ending == ".png") return PictureFormat::png;
  if (ending == ".tif" || ending == ".tiff") return PictureFormat::tiff;
  if (ending == ".webp") return PictureFormat::webp;
  return std::nullopt;
}

bool has_picture_extension(const std::filesystem::path& path) {
  // Those that cannot be read are listed too, so that a folder's run names them.
  constexpr std::string_view kOthers[] = {".avif", ".bmp", ".czi", ".gif", ".heic",
                                          ".heif", ".jp2", ".jxl", ".lif", ".nd2",
                                          ".pbm",  ".pgm", ".pnm", ".ppm", ".svs"};
  return picture_format_of(path) ||
         std::ranges::count(kOthers, to_lower(path.extension().native())) > 0;
}

ImageView crop(ImageView image, const Box& box) {
  const auto [left, right] = touched_pixels(box.x1, box.x2, image.width);
  const auto [top, bottom] = touched_pixels(box.y1, box.y2, image.height);
  return {image.row(top) + left * bytes_per_pixel(image.format), right - left + 1, bottom - top + 1,
          image.stride, image.format};
}

Image to_rgb(ImageView image) {
  const int step = bytes_per_pixel(image.format);
  const int green = image.format == PixelFormat::grey ? 0 : 1;
  const int red = image.format == PixelFormat::bgr || image.format == PixelFormat::bgra ? 2 : 0;
  const int blue = 2 * green - red;
  Image rgb(image.width, image.height);
  uint8_t* out = rgb.row(0);
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* pixel = image.row(y);
    for (int x = 0; x < image.width; ++x, pixel += step) {
      for (const int channel : {red, green, blue}) *out++ = pixel[channel];
    }
  }
  return rgb;
}

}  // namespace oncelook
