#include "media/ffmpeg/sound.h"

#include <algorithm>

namespace oncelook::av {
namespace {

constexpr int kSampleRate = 48000;

bool plays_as_it_is(const AVCodecParameters& sound) {
  // AAC from a transport stream has its settings in each packet, where MP4 cannot have them.
  return (sound.codec_id == AV_CODEC_ID_AAC && sound.extradata_size > 0) ||
         (sound.codec_id == AV_CODEC_ID_MP3 && sound.sample_rate >= 16000);
}

Owned<AVFrame> new_samples(const AVCodecContext& encoder) {
  Owned<AVFrame> frame = own(av_frame_alloc());
  frame->format = encoder.sample_fmt;
  frame->sample_rate = encoder.sample_rate;
  av_channel_layout_copy(&frame->ch_layout, &encoder.ch_layout);
  return frame;
}

}  // namespace

bool SoundTrack::offer(const AVStream& source) {
  const std::scoped_lock lock(mutex_);
  const AVCodecParameters& sound = *source.codecpar;
  if (source_) {
    return sound.codec_id == source_->codec_id && sound.sample_rate == source_->sample_rate;
  }
  if (too_late_ || sound.sample_rate <= 0) return false;
  source_ = own(avcodec_parameters_alloc());
  avcodec_parameters_copy(source_.get(), &sound);
  time_base_ = source.time_base;
  if (!plays_as_it_is(sound) && !open_codecs()) source_.reset();
  return source_ != nullptr;
}

bool SoundTrack::open_codecs() {
  decoder_ = new_decoder(*source_, time_base_);
  if (!decoder_ || avcodec_open2(decoder_.get(), nullptr, nullptr) < 0) return false;
  Owned<AVCodecContext> encoder =
      own(avcodec_alloc_context3(avcodec_find_encoder(AV_CODEC_ID_AAC)));
  encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
  encoder->sample_rate = kSampleRate;
  encoder->time_base = {1, kSampleRate};
  encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  av_channel_layout_default(&encoder->ch_layout, source_->ch_layout.nb_channels == 1 ? 1 : 2);
  Options options{{"aac_coder", "fast"}};
  if (avcodec_open2(encoder.get(), nullptr, options.get()) < 0) return false;
  encoder_ = std::move(encoder);
  resampler_ = own(swr_alloc());
  samples_ = own(av_audio_fifo_alloc(encoder_->sample_fmt, encoder_->ch_layout.nb_channels, 1));
  return true;
}

void SoundTrack::push(Owned<AVPacket> packet, AVRational time_base) {
  const std::scoped_lock lock(mutex_);
  av_packet_rescale_ts(packet.get(), time_base, time_base_);
  waiting_.push_back(std::move(packet));
}

AVStream* SoundTrack::add_stream_to(AVFormatContext& file) {
  const std::scoped_lock lock(mutex_);
  too_late_ = true;
  if (!source_) return nullptr;
  AVStream* stream = avformat_new_stream(&file, nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  if (encoder_) {
    avcodec_parameters_from_context(stream->codecpar, encoder_.get());
  } else {
    avcodec_parameters_copy(stream->codecpar, source_.get());
    stream->codecpar->codec_tag = 0;
  }
  return stream;
}

void SoundTrack::write_waiting(const Sink& sink) {
  std::unique_lock lock(mutex_);
  const std::deque<Owned<AVPacket>> packets = std::exchange(waiting_, {});
  lock.unlock();
  for (const Owned<AVPacket>& packet : packets) {
    encoder_ ? transcode(*packet, sink) : sink(*packet, time_base_);
  }
}

void SoundTrack::transcode(const AVPacket& packet, const Sink& sink) {
  if (avcodec_send_packet(decoder_.get(), &packet) < 0) return;
  const Owned<AVFrame> decoded = own(av_frame_alloc());
  while (avcodec_receive_frame(decoder_.get(), decoded.get()) >= 0) {
    if (decoded->pts != AV_NOPTS_VALUE) {
      // Samples follow each other closely, except across a gap in the source.
      const int64_t due = av_rescale_q(decoded->pts, time_base_, encoder_->time_base) -
                          av_audio_fifo_size(samples_.get());
      if (due > next_sample_ + kSampleRate / 10) next_sample_ = due;
    }
    if (decoded->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC) {
      av_channel_layout_default(&decoded->ch_layout, decoded->ch_layout.nb_channels);
    }
    buffer(*decoded);
    encode_buffered(encoder_->frame_size, sink);
  }
}

void SoundTrack::buffer(const AVFrame& decoded) {
  const Owned<AVFrame> converted = new_samples(*encoder_);
  if (swr_convert_frame(resampler_.get(), converted.get(), &decoded) < 0) {
    // The source has changed its format. The next frame sets the resampler up again.
    swr_close(resampler_.get());
    return;
  }
  av_audio_fifo_write(samples_.get(), reinterpret_cast<void**>(converted->data),
                      converted->nb_samples);
}

void SoundTrack::encode_buffered(int least_samples, const Sink& sink) {
  while (av_audio_fifo_size(samples_.get()) >= least_samples) {
    const Owned<AVFrame> frame = new_samples(*encoder_);
    frame->nb_samples = std::min(encoder_->frame_size, av_audio_fifo_size(samples_.get()));
    if (av_frame_get_buffer(frame.get(), 0) < 0) throw std::bad_alloc();
    av_audio_fifo_read(samples_.get(), reinterpret_cast<void**>(frame->data), frame->nb_samples);
    frame->pts = std::exchange(next_sample_, next_sample_ + frame->nb_samples);
    encode(frame.get(), sink);
  }
}

void SoundTrack::encode(const AVFrame* frame, const Sink& sink) {
  avcodec_send_frame(encoder_.get(), frame);
  const Owned<AVPacket> packet = own(av_packet_alloc());
  while (avcodec_receive_packet(encoder_.get(), packet.get()) >= 0) {
    sink(*packet, encoder_->time_base);
  }
}

void SoundTrack::finish(const Sink& sink) {
  write_waiting(sink);
  if (!encoder_) return;
  encode_buffered(1, sink);
  encode(nullptr, sink);
}

}  // namespace oncelook::av
