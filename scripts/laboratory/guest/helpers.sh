# shellcheck shell=dash
# What the scenarios share. They run in the guest's shell.

monitor() { echo "@@ monitor $*"; }
power_cut() {
  echo "@@ cut $(cut -d' ' -f1 /proc/uptime)"
  sleep 1000
}

# Loopback cards: Spk for the speaker, and three for microphones, of which Mic has two subdevices.
cards() { modprobe snd-aloop enable=1,1,1,1 id=Spk,Mic,Mic2,Mic3 pcm_substreams=1,2,1,1; }
unplug_card() { echo snd_aloop.1 >/sys/bus/platform/drivers/snd_aloop/unbind; }
plug_card() { echo snd_aloop.1 >/sys/bus/platform/drivers/snd_aloop/bind; }
file_systems() { modprobe -a virtio_pci virtio_blk crc32c_generic ext4 exfat vfat nls_cp437 nls_ascii nls_utf8; }

air_on() {
  air "$@" &
  air=$!
  sleep 1
}
air_off() {
  kill "$air"
  wait "$air" 2>/dev/null
}

# card NAME CARD CHANNELS
card() { printf '[[card]]\nname = "%s"\ndevice = "alsa:plughw:CARD=%s,DEV=1"\nchannels = %s\nrate_hz = 48000\n' "$@"; }
# prototype ROLE CARD FIRST LAST
prototype() {
  printf '[[prototype]]\nname = "%s"\nrole = "%s"\ncard = "%s"\nchannels = [%s]\n' "$1" "$1" "$2" "$(seq -s, "$3" "$4")"
}
playback() { printf '[playback]\ndevice = "alsa:plughw:CARD=Spk,DEV=0"\n[sync]\nevery = "10s"\n'; }
# rig CHANNELS [CARD]: a profile without a speaker.
rig() {
  echo 'name = "lab"'
  card box "${2:-Mic}" "$1"
  prototype exposed box 1 "$1"
}

# check NAME [OPTION...]: keeps the preflight of rig.toml in NAME.json.
check() {
  local name=$1
  shift
  windrig check rig.toml --json "$@" >"$name.json"
}

# start SESSION DURATION [OPTION...]: records rig.toml, and returns once audio is being written.
start() {
  session=$1
  local duration=$2
  shift 2
  windrig record rig.toml --out "$session" --duration "$duration" --json "$@" </dev/null >"${session##*/}.json" &
  recorder=$!
  while [ -z "$(ls "$session/raw" 2>/dev/null)" ] && [ -d "/proc/$recorder" ]; do sleep 0.2; done
}
finish() {
  wait "$recorder"
  echo $? >"${session##*/}.exit"
}
freeze() { kill -STOP "$recorder"; }
thaw() { kill -CONT "$recorder"; }
stall() {
  freeze
  sleep "$1"
  thaw
}
