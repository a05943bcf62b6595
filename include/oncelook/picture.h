#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "oncelook/detection.h"
#include "oncelook/error.h"
#include "oncelook/image.h"

// Picture files. Every function may be called from several threads, and throws Error.
namespace oncelook {

enum class PictureFormat { jpeg, png, tiff, webp };

/// A picture past these limits is refused from its header, before memory is taken for it.
inline constexpr int64_t kMaxPicturePixels = int64_t{1} << 30;
inline constexpr int kMaxPictureSide = 1 << 17;

struct PictureSize {
  int width = 0;
  int height = 0;

  bool operator==(const PictureSize&) const = default;
};

/// Decodes to upright 8-bit RGB, whatever the file's extension says. Alpha is dropped. A damaged
/// or cut-off file is an error. Where the pixels rest on an assumption, such as 12-bit data in a
/// 16-bit file, `note` receives a sentence to show to the user.
Image read_picture(const std::filesystem::path& path, std::string* note = nullptr);

/// The same for a file in memory. `name` stands for it in messages.
Image decode_picture(std::string_view bytes, std::string_view name, std::string* note = nullptr);

/// The size that read_picture() would give, from the header alone.
PictureSize read_picture_size(const std::filesystem::path& path);

/// One page of a TIFF stack.
struct StackPage {
  /// From 0.
  int number = 0;
  /// Where it starts in the file, so that reading it costs nothing for the pages before.
  uint64_t offset = 0;
  /// How far its pixels lie past those that `offset` leads to. Large ImageJ stacks need this.
  uint64_t skip = 0;
  /// Zero if the page is damaged.
  PictureSize size;
};

/// The pages of a TIFF file that has several, without thumbnails and masks. Any other file has
/// none. A cut-off stack ends with a page that cannot be read.
std::vector<StackPage> stack_pages(const std::filesystem::path& path);

/// read_picture() for one of the stack_pages().
Image read_page(const std::filesystem::path& path, const StackPage& page,
                std::string* note = nullptr);

/// The bytes of a file. JPEG and WebP are lossy.
std::string encode_picture(ImageView image, PictureFormat format);

/// Writes in the format of the path's extension. A failure leaves an older file whole.
void write_picture(const std::filesystem::path& path, ImageView image);

/// The format that a path's extension names, in either case.
std::optional<PictureFormat> picture_format_of(const std::filesystem::path& path);

/// Whether the extension is a still picture's. This includes formats that read_picture() refuses,
/// so that such a file in a folder is reported and not passed over.
bool has_picture_extension(const std::filesystem::path& path);

/// The pixels that `box` touches, and at least one. They still belong to `image`.
ImageView crop(ImageView image, const Box& box);

/// A copy in RGB order.
Image to_rgb(ImageView image);

}  // namespace oncelook
