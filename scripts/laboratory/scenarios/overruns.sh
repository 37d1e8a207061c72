# shellcheck shell=dash
# The whole recorder is stopped: first for as long as it must ride out, and then for longer.
# Last, its reads are slow.
cards
{ rig 2 && playback; } >rig.toml
air_on Mic,S24_3LE,2,48000
start stalls 20s
for length in 0.45 0.33 0.45 0.4 0.45; do
  sleep 3.07
  stall $length
done
finish
start overruns 30s
for length in 2 3.3; do
  sleep 9
  stall $length
done
finish
rig 2 >rig.toml
LD_PRELOAD=/lib/slow_read.so start slow-reads 15s
finish
air_off
