# shellcheck shell=dash
# Hardware of several formats, under an ALSA configuration that lists no `plughw` id by name.
cards
sed -i 's/^defaults.namehint.extended .*/defaults.namehint.extended off/' /usr/share/alsa/alsa.conf

# trip NAME HARDWARE CHANNELS
trip() {
  rig "$3" >rig.toml
  AIR_LOG=$1.fed air_on "Mic,$2,48000"
  start "$1" 3s
  finish
  air_off
}
trip packed S24_3LE,16 16
trip 16-of-18 S32_LE,18 16
trip 1-of-8 S24_3LE,8 1
trip floats FLOAT_LE,2 2

rig 4 >rig.toml
check silence
air_on Mic,S24_3LE,2,48000
check too-few
air_off

arecord -qD hw:Mic,1,0 -f S16_LE -c 2 -r 44100 /dev/null &
other=$!
sleep 1
check subdevice
kill $other

modprobe snd-dummy model=ice1712
rig 10 Dummy | sed s/DEV=1/DEV=0/ >rig.toml
check small-buffer
