# shellcheck shell=dash
# The computer sleeps in mid-trip, and its clock wakes it.
cards
rig 2 >rig.toml
air_on Mic,S24_3LE,2,48000
start trip 22s
sleep 6
echo +7 >/sys/class/rtc/rtc0/wakealarm
echo mem >/sys/power/state
finish
air_off
