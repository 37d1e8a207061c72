# shellcheck shell=dash
# The USB disk is pulled in mid-trip, and plugged in again afterwards.
cards
file_systems
modprobe -a xhci-pci usb-storage sd_mod
plug_disk() {
  monitor "drive_add 0 if=none,id=$1,file=exfat.img,format=raw"
  monitor "device_add usb-storage,drive=$1,id=$1"
  until [ -b /dev/sda ]; do sleep 0.5; done
  mount -t exfat /dev/sda /mnt
}
rig 2 >rig.toml
air_on Mic,S24_3LE,2,48000
plug_disk first
start /mnt/trip 10m --force
sleep 6
monitor device_del first
finish
air_off
umount /mnt
plug_disk again
cp -r /mnt/trip .
