# shellcheck shell=dash
# Three recorders, on ext4, exFAT and FAT32, lose their power together, each soon after another trip has ended.
cards
file_systems
for disk in ext4:vdb exfat:vdc vfat:vdd; do
  mkdir "/mnt/${disk%:*}"
  until [ -b "/dev/${disk#*:}" ]; do sleep 0.2; done
  mount -t "${disk%:*}" "/dev/${disk#*:}" "/mnt/${disk%:*}"
done
if [ "$BOOT" = 1 ]; then
  air_on Mic,S24_3LE,2,48000 Mic2,S24_3LE,2,48000 Mic3,S24_3LE,2,48000
  for pair in ext4:Mic exfat:Mic2 vfat:Mic3; do
    rig 2 "${pair#*:}" >rig.toml
    # Forced, since the emulated disks are as slow as the host is busy.
    start "/mnt/${pair%:*}/ended" 2s --force
    finish
    start "/mnt/${pair%:*}/cut" 10m --force
  done
  sleep 5.6
  power_cut
fi
cp -r /mnt/* .
