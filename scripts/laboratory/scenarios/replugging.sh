# shellcheck shell=dash
# The card goes and comes back: as it was, at another rate, and with fewer bits.
cards
rig 2 >rig.toml
air_on Mic,S24_3LE,2,48000
start same 25s
for away in 4 0.3; do
  sleep 7
  unplug_card
  sleep $away
  # A real card has its format from the start, whereas a loopback takes it from its first user.
  freeze
  plug_card
  sleep 0.3
  thaw
done
finish
air_off

# back_as NAME HARDWARE
back_as() {
  air_on Mic,S24_3LE,2,48000
  start "$1" 15s
  sleep 5
  unplug_card
  sleep 1
  air_off
  freeze
  plug_card
  air_on "Mic,$2"
  thaw
  finish
  air_off
}
back_as other-rate S24_3LE,2,44100
back_as fewer-bits S16_LE,2,48000
