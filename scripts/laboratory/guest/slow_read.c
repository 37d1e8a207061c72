// Preloaded into the recorder, it makes reading from a card take 30 ms longer, for five seconds in every ten.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>
#include <unistd.h>

long snd_pcm_readi(void *pcm, void *buffer, unsigned long frames) {
    long (*read_frames)(void *, void *, unsigned long) = dlsym(RTLD_NEXT, "snd_pcm_readi");
    long count = read_frames(pcm, buffer, frames);
    if (time(NULL) % 10 < 5) usleep(30000);
    return count;
}
