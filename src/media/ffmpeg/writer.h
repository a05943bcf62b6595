#pragma once

#include "media/ffmpeg/frame.h"
#include "media/ffmpeg/sound.h"

namespace oncelook::av {

class Writer final : public VideoWriter {
 public:
  Writer(std::filesystem::path path, int threads) : path_(std::move(path)), threads_(threads) {}

  void write(ImageView upright, const DecodedFrame& original) override;
  void finish() override;
  SoundTrack& sound() { return sound_; }

 private:
  void open_encoder(ImageView upright, const Frame& first);
  void open_file(bool live);
  void encode(const AVFrame* frame);
  void store(AVPacket& packet, AVRational time_base, const AVStream& stream);
  SoundTrack::Sink sound_sink();
  void check(int status) const;

  std::filesystem::path path_;
  int threads_;
  Converter converter_;
  Owned<AVFrame> padded_;
  Owned<AVFrame> picture_;
  Owned<AVCodecContext> encoder_;
  Owned<AVFormatContext> file_;
  SoundTrack sound_;
  AVStream* sound_stream_ = nullptr;
  /// The latest time in each stream. The file needs them to rise.
  std::array<int64_t, 2> stored_until_{INT64_MIN, INT64_MIN};
  /// How long the latest frame shows, if no other follows.
  int64_t frame_duration_ = 1;
};

}  // namespace oncelook::av
