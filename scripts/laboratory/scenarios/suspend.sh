# shellcheck shell=dash
# The computer sleeps in mid-trip, and its clock wakes it.
cards
rig 2 >rig.toml
air_on Mic,S24_3LE,2,48000
start trip 35s
sleep 6
# That clock runs on the host's time, of which falling asleep may take some seconds.
echo +20 >/sys/class/rtc/rtc0/wakealarm
cut -d' ' -f1 /proc/uptime >uptimes
echo mem >/sys/power/state
cut -d' ' -f1 /proc/uptime >>uptimes
finish
air_off
