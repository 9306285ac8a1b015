base:
  '*':
    - common
  'kiosk-*':
    - kiosk
