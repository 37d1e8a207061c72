# shellcheck shell=dash
# An anemometer behind an FTDI adapter with its udev name, which is unplugged for five seconds.
# The other end of its line is the guest's second serial port.
systemd-udevd --daemon 2>/dev/null
cards
modprobe -a xhci-pci ftdi_sio
until [ -d /dev/serial/by-id ]; do sleep 0.2; done
while sleep 0.25; do printf '$%s\r\n' 'WIMWV,70.0,R,0.5,M,A*12'; done >/dev/ttyS1 &
windrig devices --json >devices.json
air_on Mic,S24_3LE,2,48000
{ rig 2 && printf '[anemometer]\ndriver = "nmea"\nport = "%s"\n' /dev/serial/by-id/*; } >rig.toml
start trip 20s
sleep 5
monitor device_del adapter
while [ -d /dev/serial/by-id ]; do sleep 0.1; done
sleep 5
monitor device_add usb-serial,chardev=adapter,id=adapter,serial=A1
finish
air_off
