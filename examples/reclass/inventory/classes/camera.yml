classes:
  - pi
applications:
  - camera
parameters:
  camera:
    fps: 15
    upload: https://${site}.example/frames
