# shellcheck shell=dash
# The kernel's ACPI driver on guest/battery.asl, whose state is a byte: the percentage, plus 128 on mains.
charge() {
  printf '%b' "\\0$(printf %o "$1")" | dd of=/dev/port bs=1 seek=$((0x3FF)) 2>/dev/null
  sleep 1.5
}
cards
charge 40
modprobe battery
rig 2 >rig.toml
air_on Mic,S24_3LE,2,48000
check draining
charge 12
check low
charge $((128 + 12))
check charging
air_off
