// The air between a speaker and microphones, all of them snd-aloop cards.
//
//   air CARD,FORMAT,CHANNELS,RATE[,SHIFT]...
//
// It hears the card Spk and feeds each CARD, which pins that card's "hardware" format. Every channel gets a delay,
// a gain and noise of its own. The low 12 bits of the first two hold a scrambled count of frames, which runs on
// while a card is unplugged. SHIFT is the card's 'PCM Rate Shift 100000', for which the sound is resampled.
// If AIR_LOG is set, what the first card was fed goes to that file, as 24-bit values in 32-bit words.
#include <alsa/asoundlib.h>
#include <math.h>
#include <stdint.h>

enum { RATE = 48000, PERIOD = 4800, LEAD = 14400, RING = 1 << 16, TAPS = 32, PHASES = 1024 };
enum { MAX_CARDS = 3, MAX_CHANNELS = 32, SCRAMBLER = 0x9E3779 };
// A card of floats gets each value over this, so that its noise alone passes full scale.
static const float FLOAT_UNIT = 2048;

struct card {
    char name[32];
    snd_pcm_format_t format;
    int channels, rate;
    double step;
    long frame;
    int past[RING];
    snd_pcm_t *pcm;
};

static struct card cards[MAX_CARDS];
static int heard[RING], sinc[PHASES][TAPS];
static int32_t values[2 * PERIOD * MAX_CHANNELS];
static unsigned char bytes[2 * LEAD * MAX_CHANNELS * 4];

static snd_pcm_t *open_pcm(const char *card, int capture, snd_pcm_format_t format, int channels, int rate) {
    char name[64];
    snd_pcm_t *pcm;
    snd_pcm_hw_params_t *settings;
    snd_pcm_uframes_t buffer = 24000, period = 1200;
    snprintf(name, sizeof name, "hw:%.31s,%d,0", card, capture);
    if (snd_pcm_open(&pcm, name, capture ? SND_PCM_STREAM_CAPTURE : SND_PCM_STREAM_PLAYBACK, 0) < 0) return NULL;
    snd_pcm_hw_params_alloca(&settings);
    snd_pcm_hw_params_any(pcm, settings);
    if (snd_pcm_hw_params_set_access(pcm, settings, SND_PCM_ACCESS_RW_INTERLEAVED) ||
        snd_pcm_hw_params_set_format(pcm, settings, format) ||
        snd_pcm_hw_params_set_channels(pcm, settings, channels) ||
        snd_pcm_hw_params_set_rate(pcm, settings, rate, 0) ||
        snd_pcm_hw_params_set_buffer_size_near(pcm, settings, &buffer) ||
        snd_pcm_hw_params_set_period_size_near(pcm, settings, &period, 0) || snd_pcm_hw_params(pcm, settings)) {
        snd_pcm_close(pcm);
        return NULL;
    }
    return pcm;
}

static void make_sinc(void) {
    for (int phase = 0; phase < PHASES; phase++) {
        for (int tap = 0; tap < TAPS; tap++) {
            double x = tap - TAPS / 2 + (double)phase / PHASES;
            sinc[phase][tap] = (1 << 20) * (x ? sin(M_PI * x) / (M_PI * x) : 1) * pow(cos(M_PI * x / TAPS), 2);
        }
    }
}

static int sound_at(const struct card *card) {
    if (card->step == 1) return heard[(card->frame - TAPS / 2) & (RING - 1)];
    double position = card->frame * card->step;
    long whole = position, sum = 0;
    const int *taps = sinc[(int)((position - whole) * PHASES)];
    for (int tap = 0; tap < TAPS; tap++) sum += (long)taps[tap] * heard[(whole - tap) & (RING - 1)];
    return sum >> 20;
}

// Fills `values` with the card's frames up to the speaker's frame `total`, and returns how many those are.
static long make_frames(struct card *card, long total) {
    static unsigned noise = 1;
    long first = card->frame;
    for (int32_t *value = values; card->frame * card->step < total - 1; card->frame++) {
        unsigned count = card->frame * (unsigned)SCRAMBLER;
        card->past[card->frame & (RING - 1)] = sound_at(card);
        for (int channel = 0; channel < card->channels; channel++, value++) {
            noise = noise * 1664525 + 1013904223;
            *value = card->past[(card->frame - channel) & (RING - 1)] * (64 - channel) / 64 + ((int)noise >> 19);
            if (channel < 2) *value = (*value & ~0xFFF) | (count >> 12 * channel & 0xFFF);
        }
    }
    return card->frame - first;
}

static void feed(struct card *card, long frames) {
    int width = snd_pcm_format_physical_width(card->format) / 8;
    for (long index = 0; index < frames * card->channels; index++) {
        union { uint32_t word; float real; } sample = {(uint32_t)values[index] << 8 >> 8 * (4 - width)};
        if (card->format == SND_PCM_FORMAT_FLOAT_LE) sample.real = values[index] / FLOAT_UNIT;
        memcpy(bytes + index * width, &sample, 4);
    }
    if (snd_pcm_writei(card->pcm, bytes, frames) < 0) {
        snd_pcm_close(card->pcm);
        card->pcm = NULL;
    }
}

static void ignore(const char *file, int line, const char *function, int error, const char *format, ...) {}

int main(int count, char **words) {
    if (count - 1 > MAX_CARDS) return puts("air: too many cards"), 1;
    snd_lib_error_set_handler(ignore);
    make_sinc();
    for (int index = 1; index < count; index++) {
        struct card *card = &cards[index - 1];
        char format[16];
        int shift = 100000;
        sscanf(words[index], "%31[^,],%15[^,],%d,%d,%d", card->name, format, &card->channels, &card->rate, &shift);
        card->format = snd_pcm_format_value(format);
        card->step = (double)RATE / card->rate * shift / 1e5;
    }
    FILE *log = getenv("AIR_LOG") ? fopen(getenv("AIR_LOG"), "w") : NULL;
    snd_pcm_t *speaker = open_pcm("Spk", 1, SND_PCM_FORMAT_S32_LE, 2, RATE);
    if (!speaker) return puts("air: there is no card Spk"), 1;
    for (long total = 0;;) {
        int played[PERIOD][2];
        if (snd_pcm_readi(speaker, played, PERIOD) != PERIOD) {
            snd_pcm_prepare(speaker);
            continue;
        }
        for (int index = 0; index < PERIOD; index++) heard[total++ & (RING - 1)] = played[index][0] >> 8;
        for (struct card *card = cards; card < cards + count - 1; card++) {
            if (!card->pcm && (card->pcm = open_pcm(card->name, 0, card->format, card->channels, card->rate))) {
                // Always the same lead, so that a card which is plugged in again keeps its place in time.
                memset(bytes, 0, sizeof bytes);
                snd_pcm_writei(card->pcm, bytes, LEAD - snd_pcm_avail(speaker) % LEAD);
            }
            long frames = make_frames(card, total);
            if (log && card == cards) {
                fwrite(values, sizeof *values, frames * card->channels, log);
                fflush(log);
            }
            if (card->pcm) feed(card, frames);
        }
    }
}
