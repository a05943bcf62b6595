// TurboJPEG's one call keeps only the first warning, so it cannot tell a cut-off file from a whole
// one with stray bytes. Hence the libjpeg interface.
#include <csetjmp>
#include <cstdio>
#include <vector>

// These need <cstdio> first.
#include <jpeglib.h>

#include <jerror.h>

#include "base/error.h"
#include "media/codec.h"
#include "media/orientation.h"

namespace oncelook {
namespace {

constexpr int kJpegQuality = 92;
// Each scan of a progressive file is a pass over the picture. Real files have about ten.
constexpr int kMaxJpegScans = 500;

// Owns a compressor or a decompressor, and catches libjpeg's errors.
template <typename Codec>
class JpegSession {
 public:
  JpegSession() {
    codec.err = jpeg_std_error(&errors_);
    codec.client_data = this;
    errors_.error_exit = stop;
    errors_.emit_message = [](j_common_ptr common, int level) {
      if (level < 0 && loses_pixels(common)) stop(common);
    };
  }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;
  ~JpegSession() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&codec)); }

  // A failure jumps out of `steps`, so they must hold nothing that needs a destructor.
  template <typename Steps>
  bool attempt(const Steps& steps) {
    if (setjmp(failure_) != 0) return false;
    steps();
    return true;
  }

  Codec codec{};
  char message[JMSG_LENGTH_MAX] = {};

 private:
  static void stop(j_common_ptr common) {
    auto* session = static_cast<JpegSession*>(common->client_data);
    common->err->format_message(common, session->message);
    std::longjmp(session->failure_, 1);
  }

  static bool loses_pixels(j_common_ptr common) {
    const int code = common->err->msg_code;
    if (code == JWRN_JPEG_EOF) {
      // Some cameras omit the end marker. A Huffman scan that lacks data warns again by itself.
      const auto* decoder = reinterpret_cast<j_decompress_ptr>(common);
      return decoder->output_width == 0 || decoder->progressive_mode || decoder->arith_code ||
             decoder->comps_in_scan < decoder->num_components;
    }
    return code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC;
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf failure_{};
};

int jpeg_orientation(const jpeg_decompress_struct& decoder) {
  for (auto* marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with(kExifSignature)) return exif_orientation(block);
  }
  return 1;
}

// JPEG stores inks inverted, so a colour is its ink times black. The rounding is OpenCV's.
void cmyk_to_rgb(std::span<const uint8_t> inks, uint8_t* rgb) {
  for (size_t i = 0; i < inks.size(); i += 4) {
    const int black = inks[i + 3];
    for (size_t ink = 0; ink < 3; ++ink) *rgb++ = black - ((255 - inks[i + ink]) * black >> 8);
  }
}

void limit_jpeg_scans(j_common_ptr common) {
  if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > kMaxJpegScans) {
    ERREXIT1(common, JERR_BAD_SCAN_SCRIPT, kMaxJpegScans);
  }
}

}  // namespace

StoredPicture decode_jpeg(const EncodedPicture& file, Extent extent) {
  JpegSession<jpeg_decompress_struct> session;
  jpeg_decompress_struct& decoder = session.codec;
  const bool has_header = session.attempt([&] {
    jpeg_create_decompress(&decoder);
    jpeg_mem_src(&decoder, file.data(), file.bytes.size());
    jpeg_save_markers(&decoder, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&decoder, TRUE);
  });
  if (!has_header) file.fail_damaged("JPEG", session.message);
  StoredPicture picture{.orientation = jpeg_orientation(decoder)};
  picture.set_size(file, decoder.image_width, decoder.image_height);
  if (extent == Extent::header) return picture;

  picture.rgb = Image(picture.size.width, picture.size.height);
  std::vector<uint8_t> inks(decoder.num_components == 4 ? 4 * picture.size.width : 0);
  jpeg_progress_mgr progress{.progress_monitor = limit_jpeg_scans};
  decoder.progress = &progress;
  decoder.out_color_space = inks.empty() ? JCS_RGB : JCS_CMYK;
  const bool has_pixels = session.attempt([&] {
    jpeg_start_decompress(&decoder);
    for (int y = 0; y < picture.size.height; ++y) {
      uint8_t* row = inks.empty() ? picture.rgb.row(y) : inks.data();
      jpeg_read_scanlines(&decoder, &row, 1);
      cmyk_to_rgb(inks, picture.rgb.row(y));
      file.passed_row(y);
    }
  });
  if (!has_pixels) file.fail_damaged("JPEG", session.message);
  return picture;
}

void encode_jpeg(ImageView rgb, std::FILE* out) {
  JpegSession<jpeg_compress_struct> session;
  jpeg_compress_struct& encoder = session.codec;
  const bool encoded = session.attempt([&] {
    jpeg_create_compress(&encoder);
    jpeg_stdio_dest(&encoder, out);
    encoder.image_width = rgb.width;
    encoder.image_height = rgb.height;
    encoder.input_components = 3;
    encoder.in_color_space = JCS_RGB;
    jpeg_set_defaults(&encoder);
    jpeg_set_quality(&encoder, kJpegQuality, TRUE);
    jpeg_start_compress(&encoder, TRUE);
    for (int y = 0; y < rgb.height; ++y) {
      auto* row = const_cast<uint8_t*>(rgb.row(y));
      jpeg_write_scanlines(&encoder, &row, 1);
    }
    jpeg_finish_compress(&encoder);
  });
  if (!encoded) fail(ErrorCode::bad_picture, "Cannot make a JPEG file: {}.", session.message);
}

}  // namespace oncelook
