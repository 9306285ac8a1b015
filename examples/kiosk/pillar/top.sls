base:
  'kiosk-*':
    - kiosk
