# An SO-101 follower arm on USB. See docs/robots/so101.md.
name: so101
embodiment: so101
backend: feetech

backend_options:
  # Yours is listed by: ls /dev/serial/by-id
  port: /dev/serial/by-id/usb-1a86_USB_Single_Serial_0000000000-if00
  calibration: ~/.cache/huggingface/lerobot/calibration/robots/so_follower/my_arm.json

# Yours are listed by: ls /dev/v4l/by-path
cameras:
  front: {device: '/dev/v4l/by-path/pci-0000:00:14.0-usb-0:1:1.0-video-index0'}
  wrist: {device: '/dev/v4l/by-path/pci-0000:00:14.0-usb-0:2:1.0-video-index0'}

# The arm stands on its table. If it stands on a riser, give the table's height, in metres
# above the base: a riser of 3 cm makes it -0.03.
# surface: {height: YOUR_HEIGHT}

# Boxes to keep out of, by two opposite corners: [x, y, z] in metres, with x forward and z up.
# keep_out:
#   camera_post: {lower: [0.2, 0.4, 0.0], upper: [0.3, 0.5, 0.6]}
