classes:
  - camera
parameters:
  site: harbour
  camera:
    fps: 30
