# shellcheck shell=dash
# Two cards, of which the second runs at 100000/100012 of its rate.
cards
amixer -q -c Mic2 cset "iface=PCM,name=PCM Rate Shift 100000,device=1" 100012
{
  echo 'name = "lab"'
  card first Mic 1
  card second Mic2 1
  prototype shielded first 1 1
  prototype exposed second 1 1
  playback
} >rig.toml
air_on Mic,S24_3LE,2,48000 Mic2,S24_3LE,2,48000,100012
start trip 45s
finish
air_off
