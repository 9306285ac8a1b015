base:
  '*':
    - site
  'kiosk-*':
    - kiosk
