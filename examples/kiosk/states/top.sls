base:
  '*':
    - base
  'kiosk-*':
    - kiosk
