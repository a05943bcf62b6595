#include <cstring>

#include "media/ffmpeg/reader.h"
#include "media/ffmpeg/writer.h"

namespace oncelook::av {
namespace {

// The library never prints, and FFmpeg's log would show the passwords in addresses.
void silence_ffmpeg() {
  static std::once_flag once;
  std::call_once(once, av_log_set_level, AV_LOG_QUIET);
}

std::unique_ptr<VideoReader> open_reader(const ReaderSettings& settings) {
  silence_ffmpeg();
  return std::make_unique<Reader>(settings);
}

std::unique_ptr<VideoWriter> new_writer(const std::filesystem::path& path, int threads) {
  return std::make_unique<Writer>(path, threads);
}

DecodedStill decode_still(std::string_view bytes, const char* decoder_name) {
  silence_ffmpeg();
  const Owned<AVCodecContext> decoder =
      own(avcodec_alloc_context3(avcodec_find_decoder_by_name(decoder_name)));
  const Owned<AVPacket> packet = own(av_packet_alloc());
  const Owned<AVFrame> frame = own(av_frame_alloc());
  int status = av_new_packet(packet.get(), static_cast<int>(bytes.size()));
  if (status >= 0) {
    std::memcpy(packet->data, bytes.data(), bytes.size());
    status = avcodec_open2(decoder.get(), nullptr, nullptr);
  }
  if (status >= 0) status = avcodec_send_packet(decoder.get(), packet.get());
  if (status >= 0) status = avcodec_receive_frame(decoder.get(), frame.get());
  if (status < 0) return {.fault = status == -1 ? "bad data" : cause_of(status)};

  DecodedStill still{frame->width, frame->height};
  if (av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame->format))->comp[0].depth > 8) {
    still.deep.resize(size_t{3} * frame->width * frame->height);
    copy_pixels(*frame, AV_PIX_FMT_RGB48, still.deep.data());
  } else {
    still.rgb = Image(frame->width, frame->height);
    copy_pixels(*frame, AV_PIX_FMT_RGB24, still.rgb.row(0));
  }
  return still;
}

}  // namespace
}  // namespace oncelook::av

extern "C" [[gnu::visibility("default")]] const oncelook::VideoModule oncelook_module_1{
    oncelook::av::open_reader, oncelook::av::new_writer, oncelook::av::decode_still};
